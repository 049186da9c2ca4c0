/* Tables of delimited text. A first pass over the whole file settles each column's type and finds
 * any bad cell, so how a column is read never depends on the batch size. */
#include "io/cell.h"
#include "io/dialect.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The first cell of some kind. */
typedef struct example {
    int64_t line; /* 0 if there is none */
    size_t column;
    char text[44];
} example;

typedef struct survey {
    size_t column;
    unsigned kinds; /* a bit for each lm_cell_kind */
    bool beyond_float;
    example text;
} survey;

typedef struct table {
    lm_records records;
    lm_dialect dialect;
    lm_classes *classes;
    survey *used;
    size_t used_count;
    example marks[LM_MARKS];
    char *strings; /* the text cells of a batch */
    size_t strings_size, strings_length;
} table;

#define KIND(name) (1U << LM_CELL_##name)
#define NUMBERS (KIND(INTEGER) | KIND(LONG_INTEGER) | KIND(REAL))

static void note(example *first, const lm_records *records, size_t column) {
    if (!first->line) {
        *first = (example){records->line, column};
        snprintf(first->text, sizeof first->text, "%.40s", lm_cell_text(records, column));
    }
}

static bool refuse_cell(const lm_reader *reader, const example *cell, const char *fault) {
    return LM_BAD_FILE(reader, "line %" PRId64 ", column '%s': '%s' %s", cell->line,
                       reader->columns[cell->column].name, cell->text, fault);
}

static bool refuse_here(const lm_reader *reader, size_t column, const char *fault) {
    example here = {0};
    note(&here, &((table *)reader->state)->records, column);
    return refuse_cell(reader, &here, fault);
}

static bool go_to_data(lm_reader *reader) {
    table *csv = reader->state;
    bool ok = lm_records_start(&csv->records, reader, csv->dialect.delimiter);
    while (ok && csv->records.lines_read < csv->dialect.lines_before_data)
        ok = lm_records_next(&csv->records);
    return !csv->records.failed;
}

/* Skips blank rows. In a file of one column, though, a blank line between rows is a missing value.
 */
static bool next_row(lm_reader *reader) {
    table *csv = reader->state;
    lm_records *records = &csv->records;
    for (int64_t blank = 0; lm_records_next(records);) {
        const size_t filled = lm_records_filled(records);
        if (filled == 0) {
            blank = blank ? blank : records->line;
            continue;
        }
        if (blank && reader->count == 1)
            records->failed = !LM_BAD_FILE(reader,
                                           "line %" PRId64
                                           " is blank, which in a file of one column is a missing "
                                           "value; fill it in, or drop that row from every input",
                                           blank);
        else if (filled > reader->count || records->count < csv->dialect.least_cells)
            records->failed = !LM_BAD_FILE(
                reader,
                "line %" PRId64
                " has %zu cells, but the first row has %zu; check it for a stray or missing '%c'",
                records->line, records->count, reader->count, csv->dialect.delimiter);
        return !records->failed;
    }
    return false;
}

static bool survey_label(lm_reader *reader, survey *seen, lm_cell_kind kind) {
    table *csv = reader->state;
    const char *text = lm_cell_text(&csv->records, seen->column);
    if (csv->classes->given && lm_classes_find(csv->classes, text) >= 0)
        return true;
    seen->kinds |= 1U << kind;
    if (kind != LM_CELL_TEXT || lm_classes_find(csv->classes, text) >= 0)
        return true;
    if (csv->classes->given)
        return refuse_here(reader, seen->column,
                           "is not one of the --classes; add it, or correct it");
    if (lm_looks_formatted(text))
        return refuse_here(reader, seen->column,
                           "is not a plain number; save numbers with no formatting, or if these "
                           "are labels, list them with --classes");
    if (csv->classes->count == LM_MOST_CLASSES)
        return refuse_here(reader, seen->column,
                           "is one more than the 65,536 labels that may be text; check the column, "
                           "or save class ids");
    return lm_classes_add(csv->classes, text, strlen(text), reader->error);
}

static bool survey_cell(lm_reader *reader, survey *seen) {
    table *csv = reader->state;
    lm_column *column = &reader->columns[seen->column];
    const char *text = lm_cell_text(&csv->records, seen->column);
    const lm_cell cell = lm_parse_cell(text, false);
    const bool named =
        column->use == LM_LABELS && csv->classes->given && lm_classes_find(csv->classes, text) >= 0;
    if (cell.kind == LM_CELL_MISSING && column->use != LM_IF_USABLE && !named)
        return refuse_here(reader, seen->column, "is a missing value; fill it in, or drop the row");
    if (cell.kind == LM_CELL_TEXT) {
        note(&seen->text, &csv->records, seen->column);
        if (column->use == LM_NUMBERS)
            return refuse_here(reader, seen->column,
                               "is not a number; correct it, or drop the row");
    }
    if (cell.mark && column->use != LM_IF_USABLE)
        note(&csv->marks[cell.mark], &csv->records, seen->column);
    seen->beyond_float |= cell.kind == LM_CELL_INTEGER &&
                          (cell.integer > INT64_C(1) << 53 || cell.integer < -(INT64_C(1) << 53));
    column->has_names |= column->use == LM_LABELS && (cell.kind == LM_CELL_TEXT || named);
    if (column->use == LM_LABELS)
        return survey_label(reader, seen, cell.kind);
    seen->kinds |=
        1U << (cell.mark > LM_POINT && column->use == LM_IF_USABLE && csv->dialect.delimiter != ';'
                   ? LM_CELL_TEXT
                   : cell.kind);
    return true;
}

static bool settle_type(lm_reader *reader, const survey *seen) {
    const table *csv = reader->state;
    lm_column *column = &reader->columns[seen->column];
    const bool unnamed = seen->kinds & (NUMBERS | KIND(BOOL));
    if (column->has_names && unnamed && seen->text.line)
        return refuse_cell(reader, &seen->text,
                           "is text in a column of numbers; correct it, or if all are labels, list "
                           "them all with --classes");
    /* Labels that are numbers are renumbered only if --classes lists every one. */
    if (column->has_names && unnamed && csv->classes->given) {
        if (!(seen->kinds & KIND(REAL)))
            return LM_BAD_FILE(reader,
                               "column '%s' has labels that --classes does not list; add them",
                               column->name);
        column->has_names = false;
    }
    const bool long_ids =
        !(seen->kinds & KIND(REAL)) &&
        (seen->kinds & KIND(LONG_INTEGER) || (seen->beyond_float && seen->kinds & KIND(MISSING)));
    column->is_text = column->use >= LM_ANYTHING &&
                      (seen->kinds & KIND(TEXT) || long_ids); /* as floats, ids would merge */
    if (column->has_names || !(seen->kinds & ~(KIND(INTEGER) | KIND(BOOL))))
        column->dtype = seen->kinds == KIND(BOOL) ? LUMET_BOOL : LUMET_INT64;
    else
        column->dtype = LUMET_FLOAT64;
    return true;
}

static bool check_decimal_marks(const lm_reader *reader) {
    const table *csv = reader->state;
    const example *comma =
        &csv->marks[csv->marks[LM_COMMA].line ? LM_COMMA : LM_COMMA_OR_THOUSANDS];
    if (comma->line && csv->marks[LM_POINT].line)
        return refuse_cell(reader, comma,
                           "has a comma, where other numbers have a point, so one of them "
                           "separates thousands; save numbers with no formatting");
    if (comma->line && !csv->marks[LM_COMMA].line && csv->dialect.delimiter != ';')
        return refuse_cell(
            reader, comma,
            "could have a decimal comma or a thousands separator; save numbers with no formatting");
    return true;
}

static bool prepare(lm_reader *reader, lm_classes *classes) {
    table *csv = reader->state;
    csv->classes = classes;
    if (!lm_resize(reader->error, &csv->used, reader->count, sizeof *csv->used) ||
        !go_to_data(reader))
        return false;
    for (size_t i = 0; i < reader->count; i++)
        if (reader->columns[i].use != LM_UNUSED_COLUMN)
            csv->used[csv->used_count++] = (survey){.column = i};
    int64_t rows = 0;
    for (; next_row(reader); rows++)
        for (size_t i = 0; i < csv->used_count; i++)
            if (!survey_cell(reader, &csv->used[i]))
                return false;
    for (size_t i = 0; !csv->records.failed && i < csv->used_count; i++) {
        reader->columns[csv->used[i].column].shape = (lm_shape){1, {rows}};
        if (!settle_type(reader, &csv->used[i]))
            return false;
    }
    return !csv->records.failed && check_decimal_marks(reader) && go_to_data(reader);
}

/* The strings may move as they grow, so a cell first records where its own starts. */
static bool store_text(lm_reader *reader, const char *text, void *slot) {
    table *csv = reader->state;
    const size_t size = strlen(text) + 1, needed = csv->strings_length + size;
    if (needed > csv->strings_size &&
        !lm_resize(reader->error, &csv->strings, csv->strings_size = 2 * needed, 1))
        return false;
    memcpy(csv->strings + csv->strings_length, text, size);
    memcpy(slot, &csv->strings_length, sizeof(size_t));
    csv->strings_length = needed;
    return true;
}

static bool store_cell(lm_reader *reader, size_t index, int64_t row) {
    const table *csv = reader->state;
    const lm_column *column = &reader->columns[index];
    const char *text = lm_cell_text(&csv->records, index);
    if (column->is_text)
        return store_text(reader, text, (char **)column->data + row);
    if (column->has_names)
        ((int64_t *)column->data)[row] = lm_classes_find(csv->classes, text);
    else if (column->dtype == LUMET_FLOAT64)
        ((double *)column->data)[row] = lm_parse_cell(text, true).real;
    else if (column->dtype == LUMET_INT64)
        ((int64_t *)column->data)[row] = lm_parse_cell(text, false).integer;
    else
        ((uint8_t *)column->data)[row] = (uint8_t)lm_parse_cell(text, false).integer;
    return true;
}

static bool read_rows(lm_reader *reader, int64_t rows) {
    table *csv = reader->state;
    csv->strings_length = 0;
    for (size_t i = 0; i < csv->used_count; i++)
        if (!lm_resize(reader->error, &reader->columns[csv->used[i].column].data, (size_t)rows,
                       sizeof(double)))
            return false;
    for (int64_t row = 0; row < rows; row++) {
        if (!next_row(reader))
            return !csv->records.failed &&
                   LM_BAD_FILE(reader, "%s",
                               "it became shorter while it was being read; run again");
        for (size_t i = 0; i < csv->used_count; i++)
            if (!store_cell(reader, csv->used[i].column, row))
                return false;
    }
    for (size_t i = 0; i < csv->used_count; i++) {
        const lm_column *column = &reader->columns[csv->used[i].column];
        for (int64_t row = 0; column->is_text && row < rows; row++) {
            size_t start;
            memcpy(&start, (char **)column->data + row, sizeof start);
            ((char **)column->data)[row] = csv->strings + start;
        }
    }
    return true;
}

static void close_table(lm_reader *reader) {
    table *csv = reader->state;
    for (size_t i = 0; i < reader->count; i++)
        free(reader->columns[i].data);
    lm_records_free(&csv->records);
    free(csv->used);
    free(csv->strings);
    free(csv);
}

bool lm_open_csv(lm_reader *reader) {
    static const lm_format format = {prepare, read_rows, close_table};
    table *csv = NULL;
    if (!lm_resize(reader->error, &csv, 1, sizeof *csv))
        return false;
    memset(csv, 0, sizeof *csv);
    reader->state = csv;
    reader->format = &format;
    reader->keeps_order = true;
    return lm_find_dialect(reader, &csv->records, &csv->dialect);
}
