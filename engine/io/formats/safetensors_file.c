/* A safetensors file as data: each tensor is a column. */
#include "io/formats/arrays.h"
#include "io/formats/formats.h"
#include "io/formats/safetensors.h"

#include <stdlib.h>
#include <string.h>

static bool describe(lm_reader *reader, lm_column *column) {
    const char *fault = lm_array_of(reader, column)->fault;
    return !fault || lm_refuse_array(reader, column, fault);
}

/* The length is judged before a pipe is copied. */
static bool read_header(lm_stream *stream, lm_safetensors *parsed) {
    size_t length;
    if (!lm_safetensors_data_start(stream->head, UINT64_MAX, &length, stream->error))
        return LM_BAD_FILE(stream, "%s", stream->error->message);
    char *bytes;
    if (!lm_stream_make_seekable(stream) || !lm_allocate_zeros(stream->error, &bytes, length, 1))
        return false;
    const bool ok =
        lm_read_at(stream->descriptor, bytes, length, 0)
            ? lm_safetensors_parse(bytes, stream->size, parsed, stream->error)
            : LM_FAIL(stream->error, LUMET_EFILE, "it is truncated; save or copy it again");
    free(bytes);
    return ok || LM_BAD_FILE(stream, "%s", stream->error->message);
}

static bool list_tensors(lm_reader *reader, const lm_safetensors *parsed) {
    for (size_t i = 0; i < parsed->count; i++) {
        const lm_safetensor *tensor = &parsed->tensors[i];
        if (!lm_reader_add_column(reader, tensor->name, strlen(tensor->name)))
            return false;
        lm_column *column = &reader->columns[i];
        column->dtype = tensor->dtype;
        column->shape = tensor->shape;
        *lm_array_of(reader, column) =
            (lm_array){.offset = tensor->begin,
                       .end = tensor->end,
                       .fault = tensor->fault,
                       .swapped = __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__};
    }
    return true;
}

bool lm_open_safetensors(lm_reader *reader) {
    lm_safetensors parsed = {0};
    const bool ok = read_header(&reader->stream, &parsed) &&
                    lm_arrays_start(reader, parsed.count, describe) &&
                    list_tensors(reader, &parsed);
    lm_safetensors_free(&parsed);
    return ok;
}
