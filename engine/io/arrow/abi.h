/* The structures of Apache Arrow's C data and stream interfaces, which its specification has each
 * project declare for itself. */
#ifndef LM_ARROW_ABI_H
#define LM_ARROW_ABI_H

#include <stdint.h>

enum { LM_ARROW_IS_ORDERED = 1 };

typedef struct lm_arrow_schema {
    const char *format, *name, *metadata;
    int64_t flags, child_count;
    struct lm_arrow_schema **children, *dictionary;
    void (*release)(struct lm_arrow_schema *schema);
    void *owner;
} lm_arrow_schema;

typedef struct lm_arrow_array {
    int64_t length, null_count, offset, buffer_count, child_count;
    const void **buffers;
    struct lm_arrow_array **children, *dictionary;
    void (*release)(struct lm_arrow_array *array);
    void *owner;
} lm_arrow_array;

typedef struct lm_arrow_stream {
    int (*get_schema)(struct lm_arrow_stream *stream, lm_arrow_schema *schema);
    int (*get_next)(struct lm_arrow_stream *stream, lm_arrow_array *batch);
    const char *(*get_last_error)(struct lm_arrow_stream *stream);
    void (*release)(struct lm_arrow_stream *stream);
    void *owner;
} lm_arrow_stream;

#endif
