/* The bytes of a file or a pipe, unpacked if they are in gzip. */
#ifndef LM_STREAM_H
#define LM_STREAM_H

#include "base/error.h"

typedef struct lm_stream {
    const char *path; /* as messages show it */
    lm_error *error;
    int source;           /* what is read in order, or -1 */
    struct lm_gzip *gzip; /* NULL unless it is in gzip */
    int descriptor;       /* for reading at any offset, or -1 if it can only be read in order */
    bool is_copy;         /* whether that is a temporary file */
    uint64_t size;        /* known only with a descriptor */
    char head[16];        /* the first bytes, then zeros */
    size_t head_length, head_read;
} lm_stream;

/* "-" is standard input. Close the stream even after a failure; twice does no harm. */
bool lm_stream_open(lm_stream *stream, const char *path, lm_error *error);
void lm_stream_close(lm_stream *stream);

/* Reads on, and gets less than `size` only at the end. */
bool lm_stream_read(lm_stream *stream, void *into, size_t size, size_t *got);

/* Makes an unread stream of text in an encoding that iconv knows give UTF-8. */
bool lm_stream_recode(lm_stream *stream, const char *encoding);

/* Sees that an unread stream has a descriptor, by copying it to a temporary file if need be. */
bool lm_stream_make_seekable(lm_stream *stream);

/* False unless all of it is there. */
bool lm_read_at(int descriptor, void *into, size_t size, uint64_t offset);

/* Adds to a nameless file in TMPDIR, which is made first if `descriptor` holds -1. */
bool lm_append_temporary(const lm_stream *stream, int *descriptor, const void *bytes, size_t size);

/* Fails with a message that starts with the name of a stream or a reader. */
#define LM_BAD_FILE(file, format, ...)                                                             \
    LM_FAIL((file)->error, LUMET_EFILE, "%s: " format, (file)->path, __VA_ARGS__)

#endif
