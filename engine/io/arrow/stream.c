/* A host's Arrow stream, which can be read only once, as a source that can be read again. */
#include "io/arrow/reader.h"

#include <stdlib.h>
#include <string.h>

typedef struct held_stream {
    lm_arrow_source source;
    lm_arrow_array *batches;
    size_t count, capacity, next;
} held_stream;

static bool start(lm_arrow_source *source, const bool *wanted LM_UNUSED) {
    ((held_stream *)source)->next = 0;
    return true;
}

static bool next(lm_arrow_source *source, const lm_arrow_array **batch) {
    held_stream *held = (held_stream *)source;
    *batch = held->next < held->count ? &held->batches[held->next++] : NULL;
    return true;
}

static void close_stream(lm_arrow_source *source) {
    held_stream *held = (held_stream *)source;
    for (size_t i = 0; i < held->count; i++)
        held->batches[i].release(&held->batches[i]);
    if (source->schema.release)
        source->schema.release(&source->schema);
    free(held->batches);
    free(held);
}

static bool take_all(held_stream *held, lm_arrow_stream *stream) {
    lm_reader *reader = held->source.reader;
    int fault = stream->get_schema(stream, &held->source.schema);
    while (!fault) {
        if (!lm_make_room(reader->error, &held->batches, &held->capacity, held->count + 1,
                          sizeof *held->batches))
            return false;
        lm_arrow_array *batch = &held->batches[held->count];
        if (!(fault = stream->get_next(stream, batch)) && !batch->release)
            return true;
        held->count += !fault, held->source.rows += fault ? 0 : batch->length;
    }
    const char *why = stream->get_last_error(stream);
    return LM_BAD_FILE(reader, "it cannot be read: %.500s", why ? why : strerror(fault));
}

bool lm_open_arrow_stream(lm_reader *reader, lm_arrow_stream *stream) {
    held_stream *held = NULL;
    if (!lm_allocate_zeros(reader->error, &held, 1, sizeof *held))
        return false;
    held->source = (lm_arrow_source){reader, .start = start, next, .close = close_stream};
    if (take_all(held, stream))
        return lm_open_arrow(reader, &held->source);
    close_stream(&held->source);
    return false;
}
