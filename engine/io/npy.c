/* NumPy's files: one array in a .npy, or several in the zip archive that is a .npz. */
#include "io/npy_header.h"
#include "io/reader.h"
#include "tensor/dtype.h"
#include "tensor/layout.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zip.h>

enum { LONGEST_HEADER = 1 << 16 };

typedef struct array {
    zip_uint64_t index;
    zip_file_t *member; /* NULL in a .npy */
    lm_npy_header header;
    uint64_t unread; /* bytes of the file or member */
    int64_t next_row;
    char *whole; /* an array in Fortran order, whose rows are spread over all of it */
} array;

typedef struct arrays {
    zip_t *archive; /* NULL for a .npy */
    array items[];
} arrays;

static array *array_of(const lm_reader *reader, const lm_column *column) {
    return &((arrays *)reader->state)->items[column - reader->columns];
}

static bool refuse(const lm_reader *reader, const lm_column *column, const char *fault) {
    if (column->name[0])
        return LM_BAD_FILE(reader, "array '%s': %s", column->name, fault);
    return LM_BAD_FILE(reader, "%s", fault);
}

static bool read_bytes(const lm_reader *reader, const lm_column *column, void *into, size_t size) {
    array *from = array_of(reader, column);
    const bool ok = size <= from->unread &&
                    (from->member ? zip_fread(from->member, into, size) == (zip_int64_t)size
                                  : fread(into, 1, size, reader->file) == size);
    from->unread -= ok ? size : 0;
    return ok || refuse(reader, column, "it is cut short or damaged; save or copy it again");
}

/* A member's checksum is only tested once a read reaches its end. */
static bool check_to_end(const lm_reader *reader, const lm_column *column) {
    zip_file_t *member = array_of(reader, column)->member;
    char rest[4096];
    zip_int64_t got = member != NULL;
    while (got > 0)
        got = zip_fread(member, rest, sizeof rest);
    return got == 0 || refuse(reader, column,
                              "it is damaged (its checksum is wrong); save or copy the file again");
}

static bool open_array(lm_reader *reader, lm_column *column) {
    zip_t *archive = ((arrays *)reader->state)->archive;
    array *from = array_of(reader, column);
    zip_stat_t member;
    struct stat file;
    if (archive && (zip_stat_index(archive, from->index, 0, &member) != 0 ||
                    !(from->member = zip_fopen_index(archive, from->index, 0))))
        return refuse(reader, column, zip_strerror(archive));
    if (!archive && fstat(fileno(reader->file), &file) != 0)
        return refuse(reader, column, strerror(errno));
    from->unread = archive ? member.size : (uint64_t)file.st_size;
    return true;
}

static bool read_header(lm_reader *reader, lm_column *column) {
    unsigned char start[12] = {0};
    if (!read_bytes(reader, column, start, 10))
        return false;
    if (memcmp(start, "\x93NUMPY", 6) != 0 || start[6] < 1 || start[6] > 3)
        return refuse(reader, column,
                      "it is not a .npy array of version 1, 2 or 3; save it with numpy.save");
    if (start[6] > 1 && !read_bytes(reader, column, start + 10, 2))
        return false;
    const size_t length =
        start[8] | (size_t)start[9] << 8 | (size_t)start[10] << 16 | (size_t)start[11] << 24;
    if (length >= LONGEST_HEADER)
        return refuse(
            reader, column,
            "its header is over 64 kB, so it is damaged or holds records; save plain arrays");
    char text[LONGEST_HEADER];
    if (!read_bytes(reader, column, text, length))
        return false;
    text[length] = '\0';
    const char *fault = lm_parse_npy_header(text, &array_of(reader, column)->header);
    return !fault || refuse(reader, column, fault);
}

static int64_t bytes_of(const lm_column *column, int first_axis) {
    return lm_product(column->shape.sizes, first_axis, column->shape.rank) *
           lm_dtype_size(column->dtype);
}

static bool prepare_array(lm_reader *reader, lm_column *column) {
    const array *from = array_of(reader, column);
    if (!open_array(reader, column) || !read_header(reader, column))
        return false;
    column->dtype = from->header.dtype;
    column->shape = from->header.shape;
    if (from->unread >= (uint64_t)bytes_of(column, 0))
        return true;
    char fault[512];
    snprintf(fault, sizeof fault,
             "it is truncated: shape %s of %s needs %" PRId64 " bytes, but only %" PRIu64
             " are there; save or copy it again",
             lm_describe_shape(column->shape.rank, column->shape.sizes).text,
             lm_dtypes[column->dtype].name, bytes_of(column, 0), from->unread);
    return refuse(reader, column, fault);
}

static bool prepare(lm_reader *reader, lm_classes *classes LM_UNUSED) {
    for (lm_column *column = reader->columns; column < reader->columns + reader->count; column++) {
        if (column->use == LM_UNUSED_COLUMN || prepare_array(reader, column))
            continue;
        if (column->use != LM_IF_USABLE)
            return false;
        column->use = LM_UNUSED_COLUMN;
    }
    return true;
}

static bool read_elements(lm_reader *reader, const lm_column *column, void *buffer_address,
                          int64_t bytes) {
    char *buffer;
    if (!lm_resize(reader->error, buffer_address, (size_t)bytes, 1))
        return false;
    memcpy(&buffer, buffer_address, sizeof buffer);
    if (!read_bytes(reader, column, buffer, (size_t)bytes))
        return false;
    const int64_t size = lm_dtype_size(column->dtype);
    for (int64_t at = 0; array_of(reader, column)->header.swapped && at < bytes; at += size) {
        for (char *low = buffer + at, *high = low + size - 1; low < high; low++, high--) {
            const char kept = *low;
            *low = *high;
            *high = kept;
        }
    }
    return true;
}

static bool read_fortran_rows(lm_reader *reader, lm_column *column, int64_t rows) {
    array *from = array_of(reader, column);
    const lm_shape *shape = &column->shape;
    if ((!from->whole && !read_elements(reader, column, &from->whole, bytes_of(column, 0))) ||
        !lm_resize(reader->error, &column->data, (size_t)rows, (size_t)bytes_of(column, 1)))
        return false;
    int64_t strides[LUMET_MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++)
        strides[axis] = lm_product(shape->sizes, 0, axis);
    lm_layout layout;
    lm_layout_init(&layout, shape->rank, shape->sizes, strides);
    const int64_t width = lm_product(shape->sizes, 1, shape->rank);
    lm_move(LM_GATHER, &layout, lm_dtype_size(column->dtype), from->whole, from->next_row * width,
            rows * width, column->data);
    return true;
}

static bool read_array(lm_reader *reader, lm_column *column, int64_t rows) {
    array *from = array_of(reader, column);
    if (column->shape.rank == 0)
        return column->data || (read_elements(reader, column, &column->data, bytes_of(column, 0)) &&
                                check_to_end(reader, column));
    const bool ok = from->header.fortran_order
                        ? read_fortran_rows(reader, column, rows)
                        : read_elements(reader, column, &column->data, rows * bytes_of(column, 1));
    from->next_row += rows;
    return ok && (from->next_row < column->shape.sizes[0] || check_to_end(reader, column));
}

static bool read_rows(lm_reader *reader, int64_t rows) {
    for (size_t i = 0; i < reader->count; i++)
        if (reader->columns[i].use != LM_UNUSED_COLUMN &&
            !read_array(reader, &reader->columns[i], rows))
            return false;
    return true;
}

static void close_arrays(lm_reader *reader) {
    arrays *all = reader->state;
    for (size_t i = 0; i < reader->count; i++) {
        if (all->items[i].member)
            zip_fclose(all->items[i].member);
        free(all->items[i].whole);
        free(reader->columns[i].data);
    }
    if (all->archive)
        zip_discard(all->archive);
    free(all);
}

static bool start(lm_reader *reader, size_t most_arrays) {
    static const lm_format format = {prepare, read_rows, close_arrays};
    const size_t size = sizeof(arrays) + most_arrays * sizeof(array);
    if (!lm_resize(reader->error, &reader->state, size, 1))
        return false;
    memset(reader->state, 0, size);
    reader->format = &format;
    return true;
}

bool lm_open_npy(lm_reader *reader) {
    return start(reader, 1) && lm_reader_add_column(reader, "", 0);
}

bool lm_open_npz(lm_reader *reader) {
    const int descriptor = dup(fileno(reader->file));
    zip_t *archive = descriptor < 0 ? NULL : zip_fdopen(descriptor, 0, NULL);
    if (!archive) {
        if (descriptor >= 0)
            close(descriptor);
        return LM_BAD_FILE(reader, "%s",
                           "the archive is truncated or damaged; save or copy it again");
    }
    const zip_uint64_t members = (zip_uint64_t)zip_get_num_entries(archive, 0);
    if (!start(reader, members)) {
        zip_discard(archive);
        return false;
    }
    arrays *all = reader->state;
    all->archive = archive;
    for (zip_uint64_t index = 0; index < members; index++) {
        const char *name = zip_get_name(archive, index, 0),
                   *extension = name ? strrchr(name, '.') : NULL;
        if (!extension || strcmp(extension, ".npy") != 0)
            continue;
        all->items[reader->count].index = index;
        if (!lm_reader_add_column(reader, name, (size_t)(extension - name)))
            return false;
    }
    return reader->count > 0 || LM_BAD_FILE(reader, "%s",
                                            "the archive holds no .npy arrays; save a workbook as "
                                            "CSV, and tensors with numpy.savez");
}
