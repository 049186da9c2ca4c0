#include "io/dataset/patterns.h"

#include "base/utf8.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool lm_is_glob(const char *pattern) {
    return strpbrk(pattern, "*?[") != NULL;
}

static bool is_ascii(const char *text) {
    while (*text && (unsigned char)*text < 128)
        text++;
    return !*text;
}

bool lm_refuse_missing_column(const lm_reader *reader, const char *pattern, const char *flag) {
    char names[400] = "";
    size_t length = 0;
    for (size_t i = 0; i < reader->count && length < sizeof names - 64; i++)
        if (reader->columns[i].name[0])
            length += (size_t)snprintf(names + length, sizeof names - length, "%s%.40s",
                                       length ? ", " : "", reader->columns[i].name);
    for (size_t i = 0; !is_ascii(pattern) && i < reader->count; i++)
        if (!lm_is_utf8(reader->columns[i].name, strlen(reader->columns[i].name)))
            return LM_BAD_FILE(
                reader, "there is no '%.100s', and its header is not UTF-8; " LM_NAME_THE_ENCODING,
                pattern);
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

bool lm_select_all(lm_reader *reader, lm_selection *selection) {
    return select_glob(reader, "*", 0, selection);
}

static bool differ_in_a_number(const char *a, const char *b) {
    while (*a && *a == *b)
        a++, b++;
    return strspn(a, LM_DIGITS) || strspn(b, LM_DIGITS);
}

static int in_natural_order(const void *first, const void *second) {
    const lm_column *a = *(lm_column *const *)first, *b = *(lm_column *const *)second;
    const int order = lm_compare_naturally(a->name, b->name);
    return order ? order : (a > b) - (a < b);
}

/* How much of a name is not its own: all but a last number, or else its first word. */
static size_t stem_length(const char *name, bool numbered) {
    size_t length = numbered ? strlen(name) : strcspn(name, "_ .-");
    if (!numbered)
        return name[length] ? length + 1 : SIZE_MAX;
    while (length > 0 && strchr(LM_DIGITS ".", name[length - 1]))
        length--;
    length -= length > 1 && name[length - 1] == '-' && strchr("_ ", name[length - 2]); /* p_-1 */
    return strpbrk(name + length, LM_DIGITS) ? length : SIZE_MAX;
}

static bool are_alike(const lm_column *a, const lm_column *b, bool numbered) {
    const size_t length = stem_length(a->name, numbered);
    return length != SIZE_MAX && length == stem_length(b->name, numbered) &&
           strncmp(a->name, b->name, length) == 0;
}

/* If half of a glob's columns follow one pattern, as p0 and p1 or p_cat and p_dog do, another such
 * as pred is likely there by accident. They are in order, so those that are alike stand together.
 */
static bool check_pattern(const lm_reader *reader, const char *glob, lm_column *const *columns,
                          size_t count, bool numbered) {
    for (size_t start = 0, end; start < count; start = end) {
        for (end = start + 1; end < count && are_alike(columns[start], columns[end], numbered);)
            end++;
        if (end - start > 1 && end - start < count && 2 * (end - start) >= count)
            return LM_BAD_FILE(reader,
                               "'%.100s' takes in '%.100s', which is not named like '%.100s' and "
                               "'%.100s'; narrow the glob, or list the columns with commas",
                               glob, columns[start > 0 ? 0 : end]->name, columns[start]->name,
                               columns[start + 1]->name);
    }
    return true;
}

static bool select_item(lm_reader *reader, const char *item, const char *flag,
                        lm_selection *selection) {
    const size_t before = selection->count;
    bool ok = select_only(reader, item, selection);
    for (int any_case = 0; any_case < 2 && lm_is_glob(item); any_case++)
        if (ok && selection->count == before)
            ok = select_glob(reader, item, any_case ? FNM_CASEFOLD : 0, selection);
    const size_t count = selection->count - before, literal = strcspn(item, "*?[");
    if (!ok || count == 0)
        return ok && (!flag || lm_refuse_missing_column(reader, item, flag));
    lm_column **columns = selection->columns + before;
    qsort(columns, count, sizeof(lm_column *), in_natural_order);
    for (size_t i = 1; reader->keeps_order && i < count; i++)
        selection->is_sorted |= columns[i] < columns[i - 1] &&
                                !differ_in_a_number(columns[i - 1]->name, columns[i]->name);
    const bool ends_within_a_word = literal > 0 && strcmp(item + literal, "*") == 0;
    return check_pattern(reader, item, columns, count, true) &&
           (!ends_within_a_word || check_pattern(reader, item, columns, count, false));
}

static bool select_list(lm_reader *reader, const char *pattern, const char *flag,
                        lm_selection *selection) {
    const size_t size = strlen(pattern) + 1;
    char *list = NULL, *rest = NULL;
    bool ok = lm_resize(reader->error, &list, size, 1);
    for (char *item = ok ? strtok_r(memcpy(list, pattern, size), ",", &rest) : NULL; ok && item;
         item = strtok_r(NULL, ",", &rest))
        ok = select_item(reader, item + strspn(item, " "), flag, selection);
    free(list);
    return ok;
}

static void drop_repeats(lm_selection *selection) {
    size_t kept = 0;
    for (size_t i = 0; i < selection->count; i++) {
        if (!selection->columns[i]->is_selected)
            selection->columns[kept++] = selection->columns[i];
        selection->columns[i]->is_selected = true;
    }
    for (selection->count = kept; kept > 0;)
        selection->columns[--kept]->is_selected = false;
}

bool lm_select_columns(lm_reader *reader, const char *pattern, const char *flag,
                       lm_selection *selection) {
    if (!select_only(reader, pattern, selection) || /* a name may have commas or stars in it */
        (selection->count == 0 && !select_list(reader, pattern, flag, selection)))
        return false;
    drop_repeats(selection);
    return selection->count > 0 || !flag || lm_refuse_missing_column(reader, pattern, flag);
}
