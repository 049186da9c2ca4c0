#include "io/dataset/shards.h"

#include "io/reader.h"

#include <fts.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool lm_is_named_like_data(const char *path) {
    return lm_has_ending(path,
                         ".csv .tsv .json .jsonl .ndjson .npy .npz .safetensors .parquet .pq");
}

static bool add_path(lm_paths *found, const char *path, lm_error *error) {
    char *copy = NULL;
    if (!lm_make_room(error, &found->paths, &found->capacity, found->count + 1, sizeof(char *)) ||
        !lm_resize(error, &copy, strlen(path) + 1, 1))
        return false;
    found->paths[found->count++] = memcpy(copy, path, strlen(path) + 1);
    return true;
}

/* Spark and others leave notes beside their shards, under names that start with _ or a dot. */
static bool add_folder(lm_paths *found, const char *path, lm_error *error) {
    const size_t before = found->count;
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    bool ok = true;
    for (FTSENT *entry; ok && walk && (entry = fts_read(walk));) {
        if (entry->fts_level > 0 && strchr("._", entry->fts_name[0]))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
            ok = LM_FAIL(error, LUMET_EFILE, "%s: %s", entry->fts_path, strerror(entry->fts_errno));
        else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP &&
                 lm_is_named_like_data(entry->fts_name) && !lm_has_ending(entry->fts_name, ".json"))
            ok = add_path(found, entry->fts_path, error);
    }
    if (walk)
        fts_close(walk);
    return ok && (found->count > before ||
                  LM_FAIL(error, LUMET_EFILE,
                          "%s: this folder has no file named like .csv, .jsonl, .parquet or .npz; "
                          "name its files with a glob",
                          path));
}

static bool add_existing(lm_paths *found, const char *path, lm_error *error) {
    struct stat status;
    return (stat(path, &status) == 0 && S_ISDIR(status.st_mode) ? add_folder
                                                                : add_path)(found, path, error);
}

static int in_natural_order(const void *a, const void *b) {
    return lm_compare_naturally(*(char *const *)a, *(char *const *)b);
}

bool lm_add_shards(lm_paths *found, const char *path, lm_error *error) {
    const size_t before = found->count;
    struct stat status;
    glob_t matches = {0};
    bool ok = true;
    if (stat(path, &status) == 0 || !strpbrk(path, "*?["))
        ok = strcmp(path, "-") == 0 ? add_path(found, path, error)
                                    : add_existing(found, path, error);
    else if (glob(path, GLOB_NOSORT, NULL, &matches) != 0)
        ok = LM_FAIL(error, LUMET_EFILE, "%s: no file matches; check the path", path);
    for (size_t i = 0; ok && i < matches.gl_pathc; i++)
        ok = add_existing(found, matches.gl_pathv[i], error);
    globfree(&matches);
    if (ok)
        qsort((void *)(found->paths + before), found->count - before, sizeof(char *),
              in_natural_order);
    return ok;
}

void lm_paths_free(lm_paths *paths) {
    while (paths->count > 0)
        free(paths->paths[--paths->count]);
    free((void *)paths->paths);
    *paths = (lm_paths){0};
}
