#include "io/select.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool lm_is_glob(const char *pattern) {
    return strpbrk(pattern, "*?[") != NULL;
}

static bool refuse_missing(const lm_reader *reader, const char *pattern, const char *flag) {
    char names[400] = "";
    size_t length = 0;
    for (size_t i = 0; i < reader->count && length < sizeof names - 64; i++)
        if (reader->columns[i].name[0])
            length += (size_t)snprintf(names + length, sizeof names - length, "%s%.40s",
                                       length ? ", " : "", reader->columns[i].name);
    if (length == 0)
        return LM_BAD_FILE(reader, "it has no named columns; give it as %s FILE, without --data",
                           flag);
    return LM_BAD_FILE(reader, "there is no %s '%s'; name one with %s. It has: %s%s",
                       reader->keeps_order ? "column" : "array", pattern, flag, names,
                       length < sizeof names - 64 ? "" : ", ...");
}

static size_t mark_matches(const lm_reader *reader, const char *pattern, bool glob, bool any_case,
                           bool *chosen) {
    size_t found = 0;
    for (size_t i = 0; i < reader->count; i++) {
        const lm_column *column = &reader->columns[i];
        const bool matches =
            glob ? column->use == LM_UNUSED_COLUMN &&
                       fnmatch(pattern, column->name, any_case ? FNM_CASEFOLD : 0) == 0
                 : (any_case ? strcasecmp : strcmp)(pattern, column->name) == 0;
        if (matches && column->name[0]) {
            chosen[i] = true;
            found++;
        }
    }
    return found;
}

/* Gives how many match, or -1 after an error. */
static int64_t mark_name(const lm_reader *reader, const char *name, bool *chosen) {
    size_t found = mark_matches(reader, name, false, false, chosen);
    found = found ? found : mark_matches(reader, name, false, true, chosen);
    if (found > 1)
        return LM_BAD_FILE(reader, "%zu columns are named '%s'; rename all but one", found, name) -
               1;
    return (int64_t)found;
}

static bool mark_list(const lm_reader *reader, char *list, const char *flag, bool *chosen) {
    char *rest = NULL;
    for (char *item = strtok_r(list, ",", &rest); item; item = strtok_r(NULL, ",", &rest)) {
        item += strspn(item, " ");
        int64_t found = mark_name(reader, item, chosen);
        for (int any_case = 0; found == 0 && any_case < 2 && lm_is_glob(item); any_case++)
            found = (int64_t)mark_matches(reader, item, true, any_case, chosen);
        if (found < 0 || (found == 0 && flag))
            return found == 0 && refuse_missing(reader, item, flag);
    }
    return true;
}

static int by_name(const void *a, const void *b) {
    return strverscmp((*(lm_column *const *)a)->name, (*(lm_column *const *)b)->name);
}

bool lm_select_columns(lm_reader *reader, const char *pattern, const char *flag,
                       lm_selection *selection) {
    bool *chosen = NULL;
    const size_t length = strlen(pattern) + 1;
    if (!lm_resize(reader->error, &chosen, reader->count + length, 1))
        return false;
    memset(chosen, 0, reader->count);
    const int64_t whole =
        mark_name(reader, pattern, chosen); /* a name may have commas or stars in it */
    bool ok = whole > 0 ||
              (whole == 0 &&
               mark_list(reader, memcpy(chosen + reader->count, pattern, length), flag, chosen));
    size_t count = 0;
    for (size_t i = 0; i < reader->count; i++)
        count += chosen[i];
    ok = ok && (count > 0 || !flag || refuse_missing(reader, pattern, flag)) &&
         lm_resize(reader->error, &selection->columns, count, sizeof(lm_column *));
    for (size_t i = 0; ok && i < reader->count; i++)
        if (chosen[i])
            selection->columns[selection->count++] = &reader->columns[i];
    if (ok && !reader->keeps_order)
        qsort(selection->columns, selection->count, sizeof(lm_column *), by_name);
    free(chosen);
    return ok;
}
