#include "io/formats/arrays.h"

#include "tensor/dtype.h"
#include "tensor/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <zip.h>

/* Enough that each read of a slab's stretch is worth its system call. */
enum { LEAST_SLAB_ROWS = 1024 };

lm_array *lm_array_of(const lm_reader *reader, const lm_column *column) {
    return &((lm_arrays *)reader->state)->items[column - reader->columns];
}

bool lm_refuse_array(const lm_reader *reader, const lm_column *column, const char *fault) {
    if (column->name[0])
        return LM_BAD_FILE(reader, "array '%.100s': %s", column->name, fault);
    return LM_BAD_FILE(reader, "%s", fault);
}

static bool can_seek(const lm_reader *reader, const lm_array *array) {
    return !array->member && reader->stream.descriptor >= 0;
}

bool lm_read_array_bytes(lm_reader *reader, const lm_column *column, void *into, size_t size) {
    lm_array *array = lm_array_of(reader, column);
    size_t got = 0;
    if (can_seek(reader, array))
        got = lm_read_at(reader->stream.descriptor, into, size, array->offset) ? size : 0;
    else if (array->member)
        got = (size_t)zip_fread(array->member, into, size);
    else if (!lm_stream_read(&reader->stream, into, size, &got))
        return false;
    array->offset += size;
    return (got == size && array->offset <= array->end) ||
           lm_refuse_array(reader, column, "it is truncated or damaged; save or copy it again");
}

/* A checksum, of zip or gzip, is only tested once a read reaches the end. */
static bool check_to_end(lm_reader *reader, const lm_column *column) {
    const lm_array *array = lm_array_of(reader, column);
    char rest[4096];
    size_t got;
    if (array->member)
        return zip_fread(array->member, rest, sizeof rest) >= 0 ||
               lm_refuse_array(reader, column,
                               "it is damaged (its checksum is wrong); save or copy it again");
    return can_seek(reader, array) || lm_stream_read(&reader->stream, rest, sizeof rest, &got);
}

static int64_t bytes_of(const lm_column *column, int first_axis) {
    return lm_product(column->shape.sizes, first_axis, column->shape.rank) *
           lm_dtype_size(column->dtype);
}

static bool check_size(const lm_reader *reader, const lm_column *column) {
    const lm_array *array = lm_array_of(reader, column);
    if (array->end - array->offset >= (uint64_t)bytes_of(column, 0))
        return true;
    char fault[512];
    snprintf(fault, sizeof fault,
             "it is truncated: shape %s of %s needs %" PRId64 " bytes, but only %" PRIu64
             " are there; save or copy it again",
             lm_describe_shape(column->shape.rank, column->shape.sizes).text,
             lm_dtypes[column->dtype].name, bytes_of(column, 0), array->end - array->offset);
    return lm_refuse_array(reader, column, fault);
}

static bool prepare(lm_reader *reader, lm_classes *classes LM_UNUSED) {
    const lm_arrays *all = reader->state;
    for (lm_column *column = reader->columns; column < reader->columns + reader->count; column++) {
        if (column->use == LM_UNUSED_COLUMN ||
            (all->describe(reader, column) && check_size(reader, column)))
            continue;
        if (column->use != LM_IF_USABLE)
            return false;
        column->use = LM_UNUSED_COLUMN;
    }
    return true;
}

static bool read_elements(lm_reader *reader, const lm_column *column, char *into, int64_t bytes) {
    if (!lm_read_array_bytes(reader, column, into, (size_t)bytes))
        return false;
    const int64_t size = lm_dtype_size(column->dtype);
    for (int64_t at = 0; lm_array_of(reader, column)->swapped && at < bytes; at += size) {
        for (char *low = into + at, *high = low + size - 1; low < high; low++, high--) {
            const char kept = *low;
            *low = *high;
            *high = kept;
        }
    }
    return true;
}

/* In Fortran order a row is spread over the whole array, so a slab is gathered a stretch for each
 * of a row's elements. Bytes that only come in order must all be read at once. */
static bool read_slab(lm_reader *reader, const lm_column *column, int64_t rows) {
    lm_array *array = lm_array_of(reader, column);
    const int64_t length = column->shape.sizes[0], size = lm_dtype_size(column->dtype),
                  left = length - array->next_row;
    array->slab_first = array->next_row;
    array->slab_rows = can_seek(reader, array) ? lm_min(lm_max(rows, LEAST_SLAB_ROWS), left) : left;
    const int64_t bytes = array->slab_rows * bytes_of(column, 1),
                  stretch = array->slab_rows == length ? bytes : array->slab_rows * size;
    const uint64_t start = array->offset;
    if (!lm_resize(reader->error, &array->slab, (size_t)bytes, 1))
        return false;
    for (int64_t i = 0; i * stretch < bytes; i++) {
        array->offset = start + (uint64_t)((i * length + array->slab_first) * size);
        if (!read_elements(reader, column, array->slab + i * stretch, stretch))
            return false;
    }
    array->offset = start;
    return true;
}

static bool read_fortran_rows(lm_reader *reader, const lm_column *column, int64_t rows) {
    const lm_array *array = lm_array_of(reader, column);
    if (array->next_row + rows > array->slab_first + array->slab_rows &&
        !read_slab(reader, column, rows))
        return false;
    lm_shape shape = column->shape;
    shape.sizes[0] = array->slab_rows;
    int64_t strides[LUMET_MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++)
        strides[axis] = lm_product(shape.sizes, 0, axis);
    lm_layout layout;
    lm_layout_init(&layout, shape.rank, shape.sizes, strides);
    const int64_t width = lm_product(shape.sizes, 1, shape.rank);
    lm_move(LM_GATHER, &layout, lm_dtype_size(column->dtype), array->slab,
            (array->next_row - array->slab_first) * width, rows * width, column->data);
    return true;
}

static bool read_array(lm_reader *reader, lm_column *column, int64_t rows) {
    lm_array *array = lm_array_of(reader, column);
    const bool is_scalar = column->shape.rank == 0;
    if (is_scalar && column->data)
        return true;
    const int64_t bytes = (is_scalar ? 1 : rows) * bytes_of(column, 1);
    if (!lm_resize(reader->error, &column->data, (size_t)bytes, 1) ||
        !(array->fortran_order && column->shape.rank > 1 && bytes > 0
              ? read_fortran_rows(reader, column, rows)
              : read_elements(reader, column, column->data, bytes)))
        return false;
    array->next_row += rows;
    return (!is_scalar && array->next_row < column->shape.sizes[0]) || check_to_end(reader, column);
}

static bool read_rows(lm_reader *reader, int64_t rows) {
    for (size_t i = 0; i < reader->count; i++)
        if (reader->columns[i].use != LM_UNUSED_COLUMN &&
            !read_array(reader, &reader->columns[i], rows))
            return false;
    return true;
}

static void close_arrays(lm_reader *reader) {
    lm_arrays *all = reader->state;
    for (size_t i = 0; i < reader->count; i++) {
        if (all->items[i].member)
            zip_fclose(all->items[i].member);
        free(all->items[i].slab);
    }
    if (all->archive)
        zip_discard(all->archive);
}

bool lm_arrays_start(lm_reader *reader, size_t most_arrays,
                     bool (*describe)(lm_reader *reader, lm_column *column)) {
    static const lm_format format = {prepare, read_rows, close_arrays};
    if (!lm_reader_start(reader, &format, sizeof(lm_arrays) + most_arrays * sizeof(lm_array)))
        return false;
    ((lm_arrays *)reader->state)->describe = describe;
    return true;
}
