#include "io/nested.h"

#include "io/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const lm_form_names[] = {"nothing", "a number", "text", "a list", "an object"};

typedef struct subject {
    char text[128];
} subject;

static subject subject_of(const lm_nested *column) {
    subject made = {"it"};
    if (column->name)
        snprintf(made.text, sizeof made.text, "its field '%.100s'", column->name);
    return made;
}

static bool take_form(lm_nested *column, lm_form form, lm_error *error) {
    if (column->form != form && column->form != LM_NO_FORM)
        return LM_FAIL(error, LUMET_EFILE, "%s holds %s where it has held %s; make them alike",
                       subject_of(column).text, lm_form_names[form], lm_form_names[column->form]);
    const bool is_new = column->capacity == 0;
    if (!lm_make_room(error, &column->cells, &column->capacity, (size_t)column->count + 2,
                      sizeof *column->cells))
        return false;
    if (is_new) /* a field that starts late has had empty lists */
        memset(column->cells, 0, ((size_t)column->count + 1) * sizeof *column->cells);
    column->form = form;
    return true;
}

bool lm_nested_add_real(lm_nested *column, double value, lm_error *error) {
    if (!take_form(column, LM_OF_NUMBERS, error))
        return false;
    for (int64_t i = 0; !column->is_real && i < column->count; i++)
        memcpy(&column->cells[i], &(double){(double)column->cells[i]}, sizeof(double));
    column->is_real = true;
    memcpy(&column->cells[column->count++], &value, sizeof value);
    return true;
}

bool lm_nested_add_integer(lm_nested *column, int64_t value, lm_error *error) {
    if (column->is_real)
        return lm_nested_add_real(column, (double)value, error);
    if (!take_form(column, LM_OF_NUMBERS, error))
        return false;
    column->cells[column->count++] = value;
    return true;
}

bool lm_nested_add_text(lm_nested *column, const char *text, size_t size, lm_error *error) {
    if (!take_form(column, LM_OF_TEXT, error))
        return false;
    const size_t start = (size_t)column->cells[column->count];
    if (!lm_make_room(error, &column->bytes, &column->bytes_capacity, start + size + 1, 1))
        return false;
    memcpy(column->bytes + start, text, size);
    column->bytes[start + size] = '\0';
    column->cells[++column->count] = (int64_t)(start + size + 1);
    return true;
}

bool lm_nested_refuse_null(const lm_nested *column, lm_error *error) {
    return LM_FAIL(error, LUMET_EFILE, "%s %s; fill it in, or drop such rows with --skip-missing%s",
                   subject_of(column).text,
                   column->depth > 0 ? "holds a null" : "is null, so the value is missing",
                   column->depth > 0 ? ", or such items of lists with --skip-missing-items" : "");
}

static lm_nested *add_part(lm_nested *column, const char *name, lm_error *error) {
    if (column->depth == LM_DEEPEST_NESTING || column->part_count == LM_MOST_FIELDS) {
        lm_set_error(error, LUMET_EFILE,
                     "it nests more than %d deep, or has more than %d fields; flatten it",
                     LM_DEEPEST_NESTING, LM_MOST_FIELDS);
        return NULL;
    }
    lm_nested *part = NULL;
    if (!lm_resize(error, &column->parts, column->part_count + 1, sizeof(lm_nested *)) ||
        !lm_allocate_zeros(error, &part, 1, sizeof *part))
        return NULL;
    column->parts[column->part_count++] = part;
    part->depth = column->depth + 1;
    part->skips_nulls = column->skips_nulls;
    if (name && !lm_resize(error, &part->name, strlen(name) + 1, 1))
        return NULL;
    if (name)
        memcpy(part->name, name, strlen(name) + 1);
    return part;
}

lm_nested *lm_nested_items(lm_nested *column, lm_error *error) {
    if (!take_form(column, LM_OF_LISTS, error))
        return NULL;
    return column->part_count > 0 ? column->parts[0] : add_part(column, column->name, error);
}

bool lm_nested_end_list(lm_nested *column, lm_error *error) {
    const lm_nested *items = lm_nested_items(column, error);
    if (items)
        column->cells[++column->count] = items->count;
    return items;
}

static bool refuse_absence(const lm_nested *field, const char *where, lm_error *error) {
    return LM_FAIL(error, LUMET_EFILE, "%s is missing%s; give it every time",
                   subject_of(field).text, where);
}

/* Only a record whose lists are all empty may leave one out. */
lm_nested *lm_nested_field(lm_nested *column, const char *name, lm_error *error) {
    if (!take_form(column, LM_OF_RECORDS, error))
        return NULL;
    for (size_t i = 0; i < column->part_count; i++)
        if (strcmp(column->parts[i]->name, name) == 0)
            return column->parts[i];
    lm_nested *field = add_part(column, name, error);
    if (field && column->has_items && !refuse_absence(field, " from earlier rows", error))
        return NULL;
    if (field && (field->count = column->count) > 0 && !lm_nested_items(field, error))
        return NULL;
    return field;
}

static int64_t last_length(const lm_nested *lists) {
    return lists->cells[lists->count] - lists->cells[lists->count - 1];
}

bool lm_nested_end_record(lm_nested *column, lm_error *error) {
    if (!take_form(column, LM_OF_RECORDS, error))
        return false;
    const lm_nested *model = NULL;
    column->count++;
    for (size_t i = 0; i < column->part_count; i++) {
        const lm_nested *field = column->parts[i];
        if (field->count > column->count)
            return LM_FAIL(error, LUMET_EFILE, "%s comes twice", subject_of(field).text);
        if (field->form != LM_OF_LISTS || field->count < column->count)
            continue;
        model = model ? model : field;
        if (last_length(field) != last_length(model))
            return LM_FAIL(
                error, LUMET_EFILE,
                "%s has %" PRId64 " items, but '%.100s' has %" PRId64 "; give each as many",
                subject_of(field).text, last_length(field), model->name, last_length(model));
    }
    const bool is_empty = model && last_length(model) == 0;
    column->has_items |= !is_empty;
    for (size_t i = 0; i < column->part_count; i++) {
        lm_nested *field = column->parts[i];
        if (field->count < column->count &&
            !(is_empty && field->form == LM_OF_LISTS ? lm_nested_end_list(field, error)
                                                     : refuse_absence(field, "", error)))
            return false;
    }
    return true;
}

bool lm_nested_add_from(lm_nested *column, const lm_nested *from, int64_t at, lm_error *error) {
    lm_nested *part;
    double real;
    switch (from->form) {
    case LM_OF_TEXT:
        return lm_nested_add_text(column, from->bytes + from->cells[at],
                                  (size_t)(from->cells[at + 1] - from->cells[at] - 1), error);
    case LM_OF_LISTS:
        for (int64_t i = from->cells[at]; i < from->cells[at + 1]; i++)
            if (!(part = lm_nested_items(column, error)) ||
                !lm_nested_add_from(part, from->parts[0], i, error))
                return false;
        return lm_nested_end_list(column, error);
    case LM_OF_RECORDS:
        for (size_t i = 0; i < from->part_count; i++)
            if (!(part = lm_nested_field(column, from->parts[i]->name, error)) ||
                !lm_nested_add_from(part, from->parts[i], at, error))
                return false;
        return lm_nested_end_record(column, error);
    default:
        memcpy(&real, &from->cells[at], sizeof real);
        return from->is_real ? lm_nested_add_real(column, real, error)
                             : lm_nested_add_integer(column, from->cells[at], error);
    }
}

bool lm_nested_view(lm_nested *column, lumet_input *input, lm_error *error) {
    *input = (lumet_input){
        NULL, {NULL, column->is_real ? LUMET_FLOAT64 : LUMET_INT64, 1, &column->count}};
    if (column->form <= LM_OF_NUMBERS) {
        input->view.data = column->cells;
        return true;
    }
    if (column->form == LM_OF_TEXT) {
        if (!lm_resize(error, &column->texts, (size_t)column->count, sizeof *column->texts))
            return false;
        for (int64_t i = 0; i < column->count; i++)
            column->texts[i] = column->bytes + column->cells[i];
        input->texts = column->texts;
        return true;
    }
    if (!lm_resize(error, &column->inputs, column->part_count, sizeof *column->inputs))
        return false;
    for (size_t i = 0; i < column->part_count; i++) {
        if (!lm_nested_view(column->parts[i], &column->inputs[i], error))
            return false;
        column->inputs[i].name = column->parts[i]->name;
    }
    column->nesting = (lumet_nesting){column->form == LM_OF_LISTS ? column->cells : NULL,
                                      column->inputs, column->part_count};
    input->nesting = &column->nesting;
    return true;
}

int64_t lm_nested_size(const lm_nested *column) {
    int64_t size = column->count * (int64_t)sizeof *column->cells +
                   (column->form == LM_OF_TEXT ? column->cells[column->count] : 0);
    for (size_t i = 0; i < column->part_count; i++)
        size += lm_nested_size(column->parts[i]);
    return size;
}

void lm_nested_clear(lm_nested *column) {
    column->count = 0;
    for (size_t i = 0; i < column->part_count; i++)
        lm_nested_clear(column->parts[i]);
}

void lm_nested_free(lm_nested *column) {
    for (size_t i = 0; i < column->part_count; i++) {
        lm_nested_free(column->parts[i]);
        free(column->parts[i]);
    }
    free((void *)column->parts);
    free(column->name);
    free(column->cells);
    free(column->bytes);
    free((void *)column->texts);
    free(column->inputs);
    *column = (lm_nested){0};
}
