#include "io/formats/state_file.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>
#include <zlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "safetensors files are little-endian");

static const char format_name[] = "lumet state";

uint32_t lm_checksum(const void *bytes, size_t size) {
    return (uint32_t)crc32_z(0, bytes, size);
}

static size_t bytes_of(const lumet_view *view) {
    return (size_t)(lm_product(view->shape, 0, view->rank) * lm_dtype_size(view->dtype));
}

static bool describe(json_t *header, const lm_named_array *array, size_t *offset) {
    json_t *shape = json_array();
    bool ok = true;
    for (int axis = 0; axis < array->view.rank; axis++)
        ok &= json_array_append_new(shape, json_integer(array->view.shape[axis])) == 0;
    const size_t begin = *offset;
    *offset += bytes_of(&array->view);
    json_t *entry =
        json_pack("{s:s, s:o, s:[I,I]}", "dtype", lm_safetensors_dtypes[array->view.dtype], "shape",
                  shape, "data_offsets", (json_int_t)begin, (json_int_t)*offset);
    return json_object_set_new(header, array->name, entry) == 0 && ok;
}

/* Arrays go in order of falling element size, which keeps each one aligned. */
static bool lay_out(json_t *header, const lm_named_array *arrays, size_t count, char *data,
                    size_t *size) {
    for (int64_t element_size = 8; element_size > 0; element_size /= 2) {
        for (const lm_named_array *array = arrays; array < arrays + count; array++) {
            if (lm_dtype_size(array->view.dtype) != element_size)
                continue;
            if (data && bytes_of(&array->view) > 0)
                memcpy(data + *size, array->view.data, bytes_of(&array->view));
            if (!describe(header, array, size))
                return false;
        }
    }
    return describe(header, &(lm_named_array){"checksum", {NULL, LUMET_UINT8, 1, &(int64_t){4}}},
                    size);
}

size_t lm_state_file_write(const lm_named_array *arrays, size_t count, const char *version,
                           char *bytes, size_t room) {
    json_t *header =
        json_pack("{s:{s:s, s:s}}", "__metadata__", "format", format_name, "version", version);
    size_t data_size = 0;
    const size_t text_size = lay_out(header, arrays, count, NULL, &data_size)
                                 ? json_dumpb(header, NULL, 0, JSON_COMPACT)
                                 : 0;
    const uint64_t header_size = (text_size + 7) / 8 * 8;
    size_t size = text_size ? LM_SAFETENSORS_PREFIX + header_size + data_size : 0;
    if (size > 0 && size == room) {
        char *text = bytes + LM_SAFETENSORS_PREFIX;
        memcpy(bytes, &header_size, sizeof header_size);
        memset(text, ' ', header_size);
        const bool ok = json_dumpb(header, text, text_size, JSON_COMPACT) == text_size &&
                        lay_out(header, arrays, count, text + header_size, &(size_t){0});
        const uint32_t checksum = lm_checksum(bytes, size - sizeof checksum);
        memcpy(bytes + size - sizeof checksum, &checksum, sizeof checksum);
        size = ok ? size : 0;
    }
    json_decref(header);
    return size;
}

const char lm_no_memory_for_state[] = "out of memory";

const char *lm_state_file_parse(const char *bytes, size_t size, lm_safetensors *parsed) {
    *parsed = (lm_safetensors){0};
    uint32_t checksum;
    lm_error error;
    if (!memmem(bytes, size < 256 ? size : 256, format_name, sizeof format_name - 1))
        return size == 0 ? "is empty; save the state again"
                         : "is not a state that lumet saved, or its start is damaged";
    memcpy(&checksum, bytes + size - sizeof checksum, sizeof checksum);
    if (checksum != lm_checksum(bytes, size - sizeof checksum))
        return "is damaged or cut short, as its checksum does not match; copy or save it again";
    errno = 0;
    bool sound = lm_safetensors_parse(bytes, size, parsed, &error) &&
                 lm_safetensors_metadata(parsed, "version");
    for (size_t i = 0; sound && i < parsed->count; i++)
        sound = !parsed->tensors[i].fault;
    return sound             ? NULL
           : errno == ENOMEM ? lm_no_memory_for_state
                             : "has a sound checksum, but its header cannot be read";
}
