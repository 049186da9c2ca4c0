/* The container of a saved state: a safetensors file whose last four bytes are a CRC-32 of the
 * rest. lua/lumet/state/encoding.lua knows what the arrays mean. */
#ifndef LM_STATE_FILE_H
#define LM_STATE_FILE_H

#include "io/formats/safetensors.h"

typedef struct lm_named_array {
    const char *name;
    lumet_view view; /* dense */
} lm_named_array;

uint32_t lm_checksum(const void *bytes, size_t size);

/* Gives the file's size, or 0 if there is no memory. It is written only if `room` is that much. */
size_t lm_state_file_write(const lm_named_array *arrays, size_t count, const char *version,
                           char *bytes, size_t room);

/* Gives NULL, or how a sentence about the file would go on. Free `parsed` in either case. */
const char *lm_state_file_parse(const char *bytes, size_t size, lm_safetensors *parsed);

/* What lm_state_file_parse gives if the fault is not the file's. */
extern const char lm_no_memory_for_state[];

#endif
