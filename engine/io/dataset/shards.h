#ifndef LM_SHARDS_H
#define LM_SHARDS_H

#include "base/error.h"

/* Zero is an empty one. */
typedef struct lm_paths {
    char **paths;
    size_t count, capacity;
} lm_paths;

/* Adds the files that a path means: itself, or those that a glob matches or a folder holds, with
 * part-2 before part-10. */
bool lm_add_shards(lm_paths *found, const char *path, lm_error *error);
void lm_paths_free(lm_paths *paths);

/* Whether a name ends as those of data files do. */
bool lm_is_named_like_data(const char *path);

#endif
