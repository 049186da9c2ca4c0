#include "io/formats/safetensors.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_HEADER = 1 << 24 };

static const char metadata_key[] = "__metadata__";

const char *const lm_safetensors_dtypes[LM_DTYPE_COUNT] = {
    [LUMET_BOOL] = "BOOL",   [LUMET_INT8] = "I8",       [LUMET_INT16] = "I16",
    [LUMET_INT32] = "I32",   [LUMET_INT64] = "I64",     [LUMET_UINT8] = "U8",
    [LUMET_UINT16] = "U16",  [LUMET_UINT32] = "U32",    [LUMET_UINT64] = "U64",
    [LUMET_FLOAT16] = "F16", [LUMET_BFLOAT16] = "BF16", [LUMET_FLOAT32] = "F32",
    [LUMET_FLOAT64] = "F64"};

#define DAMAGED(error, format, ...)                                                                \
    LM_FAIL(error, LUMET_EFILE, format "; save or copy the file again", __VA_ARGS__)

bool lm_safetensors_data_start(const void *prefix, uint64_t file_size, size_t *start,
                               lm_error *error) {
    uint64_t length = 0;
    for (int i = 0; file_size >= LM_SAFETENSORS_PREFIX && i < LM_SAFETENSORS_PREFIX; i++)
        length |= (uint64_t)((const unsigned char *)prefix)[i] << 8 * i;
    if (length > LONGEST_HEADER)
        return LM_FAIL(error, LUMET_EFILE,
                       "its header claims to be over 16 MB, so it is damaged or has too many "
                       "tensors; save only those that are needed");
    *start = LM_SAFETENSORS_PREFIX + (size_t)length;
    return *start <= file_size || DAMAGED(error, "%s", "it is truncated, inside its header");
}

static bool read_shape(const json_t *sizes, lm_safetensor *tensor) {
    if (json_array_size(sizes) > LUMET_MAX_RANK) {
        tensor->fault = "it has more than 8 axes; reshape it";
        return true;
    }
    lm_shape *shape = &tensor->shape;
    for (shape->rank = 0; (size_t)shape->rank < json_array_size(sizes); shape->rank++) {
        const json_t *size = json_array_get(sizes, (size_t)shape->rank);
        shape->sizes[shape->rank] = json_is_integer(size) ? json_integer_value(size) : -1;
    }
    return json_is_array(sizes) && lm_checked_count(shape->rank, shape->sizes) >= 0;
}

static bool read_entry(json_t *entry, size_t start, lm_safetensor *tensor, lm_error *error) {
    const char *dtype_name;
    json_t *sizes;
    json_int_t begin, end;
    if (json_unpack(entry, "{s:s, s:o, s:[II!]}", "dtype", &dtype_name, "shape", &sizes,
                    "data_offsets", &begin, &end) != 0 ||
        begin < 0 || end < begin || !read_shape(sizes, tensor))
        return DAMAGED(error, "tensor '%.200s' needs a valid dtype, shape and data_offsets",
                       tensor->name);
    tensor->begin = start + (uint64_t)begin;
    tensor->end = start + (uint64_t)end;
    int dtype = 0;
    while (dtype < LM_DTYPE_COUNT && strcmp(dtype_name, lm_safetensors_dtypes[dtype]) != 0)
        dtype++;
    if (dtype == LM_DTYPE_COUNT)
        tensor->fault =
            "its dtype is not bool, an integer, or a float of 16 to 64 bits; save it as float32";
    if (tensor->fault)
        return true;
    tensor->dtype = (lumet_dtype)dtype;
    const lm_shape *shape = &tensor->shape;
    const int64_t bytes = lm_product(shape->sizes, 0, shape->rank) * lm_dtype_size(tensor->dtype);
    return bytes == end - begin ||
           DAMAGED(error, "tensor '%.200s': shape %s of %s needs %" PRId64 " bytes, not %" PRId64,
                   tensor->name, lm_describe_shape(shape->rank, shape->sizes).text, dtype_name,
                   bytes, (int64_t)(end - begin));
}

static bool holds_only_strings(json_t *metadata) {
    const char *key;
    json_t *value;
    json_object_foreach(metadata, key, value) {
        if (!json_is_string(value))
            return false;
    }
    return json_is_object(metadata) || json_is_null(metadata);
}

static int by_offsets(const void *first, const void *second) {
    const lm_safetensor *a = first, *b = second;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

static bool check_tiling(lm_safetensors *parsed, uint64_t at, uint64_t file_size, lm_error *error) {
    qsort(parsed->tensors, parsed->count, sizeof *parsed->tensors, by_offsets);
    for (size_t i = 0; i < parsed->count; at = parsed->tensors[i++].end)
        if (parsed->tensors[i].begin != at)
            return DAMAGED(error, "tensor '%.200s' does not start where the data before it ends",
                           parsed->tensors[i].name);
    return at == file_size ||
           DAMAGED(error, "it is %s: its header describes %" PRIu64 " bytes, but it has %" PRIu64,
                   at > file_size ? "truncated" : "too long", at, file_size);
}

bool lm_safetensors_parse(const void *bytes, uint64_t file_size, lm_safetensors *parsed,
                          lm_error *error) {
    *parsed = (lm_safetensors){0};
    size_t start;
    if (!lm_safetensors_data_start(bytes, file_size, &start, error))
        return false;
    json_error_t fault;
    parsed->header = json_loadb((const char *)bytes + LM_SAFETENSORS_PREFIX,
                                start - LM_SAFETENSORS_PREFIX, JSON_REJECT_DUPLICATES, &fault);
    if (!json_is_object(parsed->header))
        return DAMAGED(error, "its header is damaged (%s)",
                       parsed->header ? "not an object" : fault.text);
    parsed->tensors = calloc(json_object_size(parsed->header) + 1, sizeof *parsed->tensors);
    if (!parsed->tensors)
        return LM_FAIL(error, LUMET_ENOMEM, "out of memory while reading its header");
    const char *name;
    json_t *entry;
    json_object_foreach(parsed->header, name, entry) {
        if (strcmp(name, metadata_key) == 0) {
            if (!holds_only_strings(entry))
                return DAMAGED(error, "its %s may hold only strings", metadata_key);
            continue;
        }
        lm_safetensor *tensor = &parsed->tensors[parsed->count++];
        tensor->name = name;
        if (!read_entry(entry, start, tensor, error))
            return false;
    }
    return check_tiling(parsed, start, file_size, error);
}

const char *lm_safetensors_metadata(const lm_safetensors *parsed, const char *key) {
    return json_string_value(json_object_get(json_object_get(parsed->header, metadata_key), key));
}

void lm_safetensors_free(lm_safetensors *parsed) {
    json_decref(parsed->header);
    free(parsed->tensors);
}
