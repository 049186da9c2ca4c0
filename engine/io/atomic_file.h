/* Replacing a file in one step. */
#ifndef LM_ATOMIC_FILE_H
#define LM_ATOMIC_FILE_H

#include "base/error.h"

/* After a kill, a crash or a full disk, the file at `path` is either the old one or all the new. */
bool lm_write_atomically(const char *path, const void *bytes, size_t size, lm_error *error);

#endif
