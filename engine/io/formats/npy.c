/* NumPy's files: one array in a .npy, or several in the zip archive that is a .npz. */
#include "io/formats/arrays.h"
#include "io/formats/formats.h"
#include "io/formats/npy_header.h"

#include <string.h>
#include <unistd.h>
#include <zip.h>

enum { LONGEST_HEADER = 1 << 16 };

static bool read_header(lm_reader *reader, lm_column *column) {
    unsigned char start[12] = {0};
    if (!lm_read_array_bytes(reader, column, start, 10))
        return false;
    if (memcmp(start, "\x93NUMPY", 6) != 0 || start[6] < 1 || start[6] > 3)
        return lm_refuse_array(
            reader, column, "it is not a .npy array of version 1, 2 or 3; save it with numpy.save");
    if (start[6] > 1 && !lm_read_array_bytes(reader, column, start + 10, 2))
        return false;
    const size_t length =
        start[8] | (size_t)start[9] << 8 | (size_t)start[10] << 16 | (size_t)start[11] << 24;
    if (length >= LONGEST_HEADER)
        return lm_refuse_array(
            reader, column,
            "its header is over 64 kB, so it is damaged or holds records; save plain arrays");
    char text[LONGEST_HEADER];
    if (!lm_read_array_bytes(reader, column, text, length))
        return false;
    text[length] = '\0';
    lm_npy_header header = {0};
    const char *fault = lm_parse_npy_header(text, &header);
    if (fault)
        return lm_refuse_array(reader, column, fault);
    lm_array *array = lm_array_of(reader, column);
    column->dtype = header.dtype;
    column->shape = header.shape;
    array->swapped = header.swapped;
    array->fortran_order = header.fortran_order;
    return true;
}

bool lm_open_npy(lm_reader *reader) {
    if (!lm_arrays_start(reader, 1, read_header) || !lm_reader_add_column(reader, "", 0))
        return false;
    lm_array_of(reader, reader->columns)->end =
        reader->stream.descriptor < 0 ? UINT64_MAX : reader->stream.size;
    return true;
}

static bool open_member(lm_reader *reader, lm_column *column) {
    zip_t *archive = ((lm_arrays *)reader->state)->archive;
    lm_array *array = lm_array_of(reader, column);
    zip_stat_t status;
    if (zip_stat_index(archive, array->entry, 0, &status) == 0)
        array->member = zip_fopen_index(archive, array->entry, 0);
    if (!array->member)
        return LM_BAD_FILE(reader, "array '%.100s': %s; save it again with numpy.savez",
                           column->name, zip_strerror(archive));
    array->end = status.size;
    return read_header(reader, column);
}

static bool list_members(lm_reader *reader, lm_arrays *all, zip_uint64_t members) {
    for (zip_uint64_t entry = 0; entry < members; entry++) {
        const char *name = zip_get_name(all->archive, entry, 0),
                   *extension = name ? strrchr(name, '.') : NULL;
        if (!extension || strcmp(extension, ".npy") != 0)
            continue;
        all->items[reader->count].entry = entry;
        if (!lm_reader_add_column(reader, name, (size_t)(extension - name)))
            return false;
    }
    return reader->count > 0 ||
           LM_BAD_FILE(reader, "%s",
                       "it is a zip archive with no .npy arrays; unzip a CSV file, save a workbook "
                       "as CSV, and save tensors with numpy.savez or as safetensors");
}

bool lm_open_npz(lm_reader *reader) {
    if (!lm_stream_make_seekable(&reader->stream))
        return false;
    const int descriptor = dup(reader->stream.descriptor);
    zip_t *archive = descriptor < 0 ? NULL : zip_fdopen(descriptor, 0, NULL);
    if (!archive) {
        if (descriptor >= 0)
            close(descriptor);
        return LM_BAD_FILE(reader, "%s",
                           "the archive is truncated or damaged; save or copy it again");
    }
    const zip_uint64_t members = (zip_uint64_t)zip_get_num_entries(archive, 0);
    if (!lm_arrays_start(reader, members, open_member)) {
        zip_discard(archive);
        return false;
    }
    lm_arrays *all = reader->state;
    all->archive = archive;
    return list_members(reader, all, members);
}
