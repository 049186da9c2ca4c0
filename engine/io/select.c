#include "io/select.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool lm_is_glob(const char *pattern) {
    return strpbrk(pattern, "*?[") != NULL;
}

static int folded(char c) {
    return c == ' ' ? '_' : c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : (unsigned char)c;
}

int lm_compare_loosely(const char *a, const char *b) {
    for (; *a && folded(*a) == folded(*b); a++)
        b++;
    return folded(*a) - folded(*b);
}

bool lm_refuse_missing_column(const lm_reader *reader, const char *pattern, const char *flag) {
    char names[400] = "";
    size_t length = 0;
    for (size_t i = 0; i < reader->count && length < sizeof names - 64; i++)
        if (reader->columns[i].name[0])
            length += (size_t)snprintf(names + length, sizeof names - length, "%s%.40s",
                                       length ? ", " : "", reader->columns[i].name);
    if (length == 0)
        return LM_BAD_FILE(reader, "it has no named columns; give it as %s FILE, without --data",
                           flag);
    return LM_BAD_FILE(reader, "there is no %s '%.100s'; name one with %s. It has: %s%s",
                       reader->keeps_order ? "column" : "array", pattern, flag, names,
                       length < sizeof names - 64 ? "" : ", ...");
}

bool lm_select_column(lm_reader *reader, lm_column *column, lm_selection *selection) {
    if (!lm_make_room(reader->error, &selection->columns, &selection->capacity,
                      selection->count + 1, sizeof(lm_column *)))
        return false;
    selection->columns[selection->count++] = column;
    return true;
}

static int compare_names(const char *a, const char *b, bool exactly) {
    const int order = lm_compare_loosely(a, b);
    return order || !exactly ? order : strcmp(a, b);
}

static int by_name(const void *a, const void *b) {
    return compare_names((*(lm_column *const *)a)->name, (*(lm_column *const *)b)->name, true);
}

static bool index_names(lm_reader *reader) {
    if (!lm_resize(reader->error, &reader->by_name, reader->count, sizeof(lm_column *)))
        return false;
    for (size_t i = 0; i < reader->count; i++)
        reader->by_name[i] = &reader->columns[i];
    qsort(reader->by_name, reader->count, sizeof(lm_column *), by_name);
    return true;
}

/* Two are enough to show that a name is not one column's. */
static bool select_matches(lm_reader *reader, const char *name, bool exactly,
                           lm_selection *selection) {
    size_t low = 0;
    for (size_t high = reader->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (compare_names(reader->by_name[middle]->name, name, exactly) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low; i < low + 2 && i < reader->count; i++)
        if (compare_names(reader->by_name[i]->name, name, exactly) == 0 &&
            !lm_select_column(reader, reader->by_name[i], selection))
            return false;
    return true;
}

bool lm_select_named(lm_reader *reader, const char *name, lm_selection *selection) {
    const size_t before = selection->count;
    return !name[0] ||
           ((reader->by_name || index_names(reader)) &&
            select_matches(reader, name, true, selection) &&
            (selection->count > before || select_matches(reader, name, false, selection)));
}

static bool select_only(lm_reader *reader, const char *name, lm_selection *selection) {
    const size_t before = selection->count;
    return lm_select_named(reader, name, selection) &&
           (selection->count <= before + 1 ||
            LM_BAD_FILE(reader, "more than one column is named '%.100s'; rename all but one",
                        name));
}

static bool select_glob(lm_reader *reader, const char *glob, int flags, lm_selection *selection) {
    for (lm_column *column = reader->columns; column < reader->columns + reader->count; column++)
        if (column->use == LM_UNUSED_COLUMN && column->name[0] &&
            fnmatch(glob, column->name, flags) == 0 && !lm_select_column(reader, column, selection))
            return false;
    return true;
}

static bool select_item(lm_reader *reader, const char *item, const char *flag,
                        lm_selection *selection) {
    const size_t before = selection->count;
    bool ok = select_only(reader, item, selection);
    for (int any_case = 0; any_case < 2 && lm_is_glob(item); any_case++)
        if (ok && selection->count == before)
            ok = select_glob(reader, item, any_case ? FNM_CASEFOLD : 0, selection);
    return ok &&
           (selection->count > before || !flag || lm_refuse_missing_column(reader, item, flag));
}

static int by_place(const void *first, const void *second) {
    const lm_column *a = *(lm_column *const *)first, *b = *(lm_column *const *)second;
    return (a > b) - (a < b);
}

static int by_numbered_name(const void *a, const void *b) {
    const int order = strverscmp((*(lm_column *const *)a)->name, (*(lm_column *const *)b)->name);
    return order ? order : by_place(a, b);
}

static int (*order_of(const lm_reader *reader))(const void *, const void *) {
    return reader->keeps_order ? by_place : by_numbered_name;
}

static bool select_list(lm_reader *reader, const char *pattern, const char *flag,
                        lm_selection *selection) {
    const size_t size = strlen(pattern) + 1;
    char *list = NULL, *rest = NULL;
    bool ok = lm_resize(reader->error, &list, size, 1);
    for (char *item = ok ? strtok_r(memcpy(list, pattern, size), ",", &rest) : NULL; ok && item;
         item = strtok_r(NULL, ",", &rest)) {
        const size_t first = selection->count;
        ok = select_item(reader, item + strspn(item, " "), flag, selection);
        if (ok && first > 0 && first < selection->count &&
            order_of(reader)(&selection->columns[first - 1], &selection->columns[first]) > 0)
            reader->warning = reader->keeps_order
                                  ? "columns are stacked in the file's order, not the one typed; "
                                    "to tell them apart by name, give each with --input"
                                  : "arrays are stacked in order of name, not the one typed; to "
                                    "tell them apart by name, give each with --input";
    }
    free(list);
    return ok;
}

bool lm_select_columns(lm_reader *reader, const char *pattern, const char *flag,
                       lm_selection *selection) {
    if (!select_only(reader, pattern, selection) || /* a name may have commas or stars in it */
        (selection->count == 0 && !select_list(reader, pattern, flag, selection)))
        return false;
    if (selection->count == 0)
        return !flag || lm_refuse_missing_column(reader, pattern, flag);
    lm_column **columns = selection->columns;
    qsort(columns, selection->count, sizeof(lm_column *), order_of(reader));
    size_t distinct = 1;
    for (size_t i = 1; i < selection->count; i++)
        if (columns[i] != columns[distinct - 1])
            columns[distinct++] = columns[i];
    selection->count = distinct;
    return true;
}
