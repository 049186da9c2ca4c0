/* Takes in a table's cells, and decides from all of them what each column holds. */
#include "io/text/table.h"

#include "base/number.h"
#include "base/utf8.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define KIND(name) (1U << LM_CELL_##name)
#define NUMBERS (KIND(BOOL) | KIND(INTEGER) | KIND(LONG_INTEGER) | KIND(REAL))
#define EXACT_IN_FLOAT (INT64_C(1) << 53)
#define PRINTED "seems to be a list or a tensor that was printed; save JSON Lines or Parquet"
#define OR_SKIP ", or drop such rows with --skip-missing"

static void note(lm_example *first, const lm_table *table, const lm_column_types *seen,
                 const char *text) {
    if (!first->line) {
        *first = (lm_example){table->line, seen->column};
        snprintf(first->text, sizeof first->text, "%.40s", text);
    }
}

static bool refuse_cell(const lm_table *table, const lm_example *cell, const char *fault) {
    return LM_BAD_FILE(table->reader, "line %" PRId64 ", column '%.100s': '%s' %s", cell->line,
                       cell->column->name, cell->text, fault);
}

static bool refuse_here(const lm_table *table, const lm_column_types *seen, const char *text,
                        const char *fault) {
    lm_example here = {0};
    note(&here, table, seen, text);
    return refuse_cell(table, &here, fault);
}

static bool drop_or_refuse(lm_table *table, const lm_column_types *seen, const char *text,
                           const char *fault) {
    if (!table->reader->reading->skip_missing)
        return refuse_here(table, seen, text, fault);
    table->drops_rows = true;
    return lm_spool_put(&table->spool, (lm_spooled){LM_SPOOLED_MISSING, .real = NAN});
}

static bool put_text(lm_table *table, const char *text) {
    return lm_spool_put(&table->spool, (lm_spooled){LM_SPOOLED_TEXT, .text = text});
}

static bool add_label_text(lm_table *table, lm_column_types *seen, const char *text) {
    lm_label_types *labels = seen->labels;
    if (table->classes->given)
        return refuse_here(table, seen, text, "is not one of the --classes; add it, or correct it");
    if (lm_classes_find(&labels->names, text) < 0) {
        if (!table->is_quoted && lm_looks_formatted(text))
            return drop_or_refuse(table, seen, text,
                                  "is not a plain number; save numbers with no formatting, list "
                                  "labels like it with --classes" OR_SKIP);
        if (!table->is_quoted && lm_looks_printed(text))
            return refuse_here(table, seen, text, PRINTED ", or list such labels with --classes");
        if (labels->names.count == LM_MOST_CLASSES)
            return refuse_here(table, seen, text,
                               "is one more than the 65,536 labels that may be text; check the "
                               "column, or save class ids");
        if (!lm_classes_add(&labels->names, text, strlen(text), table->reader->error))
            return false;
    }
    note(&labels->text, table, seen, text);
    labels->texts++;
    seen->column->has_names = true;
    return put_text(table, text);
}

/* Which of the --classes a cell is, or NULL. 2.0 is the class 2. `whole` is room to spell it. */
static const char *given_class(const lm_table *table, lm_column_types *seen, const char *text,
                               lm_cell cell, lm_number_text *whole) {
    if (text && lm_classes_find(table->classes, text) >= 0)
        return text;
    const double real = lm_real_of(cell);
    if (cell.kind == LM_CELL_INTEGER || (real == floor(real) && fabs(real) <= EXACT_IN_FLOAT)) {
        snprintf(whole->text, sizeof whole->text, "%" PRId64,
                 lm_holds_integer(cell) ? cell.integer : (int64_t)real);
        return lm_classes_find(table->classes, whole->text) >= 0 ? whole->text : NULL;
    }
    seen->labels->has_fractions |= cell.kind == LM_CELL_REAL;
    return NULL;
}

/* As numbers, 007 would be 7, and the versions 3.1 and 3.10 would be one. */
static void look_for_codes(const lm_table *table, lm_column_types *seen, const char *text,
                           lm_cell cell) {
    const lm_use use = seen->column->use;
    const bool is_key = use == LM_GROUPS || use == LM_SEGMENTS;
    if (is_key || (use == LM_IF_USABLE && table->reader->reading->keeps_codes))
        seen->has_codes |= text[0] == '0' && text[1] >= '0' && text[1] <= '9';
    if (!is_key)
        return;
    const char *point = cell.kind == LM_CELL_REAL ? strchr(text, '.') : NULL;
    const size_t places = point ? strspn(point + 1, LM_DIGITS) : 0;
    if (places > 0 && (seen->fewest_places == 0 || places < seen->fewest_places))
        seen->fewest_places = places;
    if (places > seen->most_padded_places && point[places] == '0')
        seen->most_padded_places = places;
    seen->has_codes |= cell.kind == LM_CELL_BOOL || seen->most_padded_places > seen->fewest_places;
}

/* Whether these cells are numbers or text is only known at the end, so they are kept as typed. */
static bool add_anything(lm_table *table, lm_column_types *seen, const char *text, lm_cell cell) {
    seen->kinds |= 1U << cell.kind;
    seen->marks |= 1U << cell.mark;
    seen->beyond_float |= cell.kind == LM_CELL_INTEGER &&
                          (cell.integer > EXACT_IN_FLOAT || cell.integer < -EXACT_IN_FLOAT);
    if (text)
        look_for_codes(table, seen, text, cell);
    seen->bytes += text ? (int64_t)strlen(text) : 0;
    if (text)
        return put_text(table, text);
    return lm_spool_put(&table->spool, lm_spooled_number(cell));
}

static bool add_number(lm_table *table, lm_column_types *seen, const char *text, lm_cell cell) {
    if (seen->labels && !seen->kinds)
        note(&seen->labels->number, table, seen,
             text ? text : lm_shortest(lm_real_of(cell), false).text);
    if (cell.mark)
        note(&table->marks[cell.mark], table, seen, text);
    seen->marks |= 1U << cell.mark;
    seen->kinds |= 1U << cell.kind;
    if (!seen->labels || !table->classes->given)
        seen->routine |= lm_sort_of(cell);
    if (seen->labels && !seen->column->has_extremes) {
        memcpy(seen->column->extremes, (double[]){INFINITY, INFINITY, -INFINITY},
               3 * sizeof(double));
        seen->column->has_extremes = true;
    }
    return lm_table_add_routine(table, seen, cell);
}

static bool may_be_missing(const lm_table *table, lm_use use) {
    return use == LM_IF_USABLE || (use == LM_SEGMENTS && !table->reader->reading->skip_missing);
}

bool lm_table_examine(lm_table *table, lm_column_types *seen, const char *text, lm_cell cell) {
    const lm_use use = seen->column->use;
    if (seen->column->kind == LM_REFERENCES && !table->is_quoted && lm_looks_like_strings(text))
        return refuse_here(table, seen, text, PRINTED);
    if (lm_is_free_text(seen->column))
        cell = (lm_cell){LM_CELL_TEXT, .real = NAN};
    if (cell.kind == LM_CELL_TEXT && !lm_is_utf8(text, strlen(text))) {
        if (use != LM_IF_USABLE)
            return LM_BAD_FILE(table->reader,
                               "line %" PRId64
                               ", column '%.100s': the text is not UTF-8; " LM_NAME_THE_ENCODING,
                               table->line, seen->column->name);
        seen->is_garbled = true;
    }
    if (seen->labels && table->classes->given) {
        lm_number_text whole;
        const char *name = given_class(table, seen, text, cell, &whole);
        seen->column->has_names |= name != NULL;
        if (name && cell.kind == LM_CELL_TEXT)
            note(&seen->labels->text, table, seen, name);
        if (name)
            return put_text(table, name);
    }
    const bool may_be_name = text && strcmp(text, "NA") == 0; /* as North America's */
    if (cell.kind == LM_CELL_MISSING && use == LM_SEGMENTS)
        return may_be_name ? add_anything(table, seen, text, cell)
                           : lm_table_add_absent(table, seen);
    if (cell.kind == LM_CELL_MISSING && !may_be_missing(table, use))
        return drop_or_refuse(table, seen, text,
                              use > LM_NUMBERS && may_be_name
                                  ? "is a missing value; if it is a name, spell it out. Otherwise "
                                    "fill it in" OR_SKIP
                                  : "is a missing value; fill it in" OR_SKIP);
    if (use >= LM_ANYTHING)
        return add_anything(table, seen, text, cell);
    if (cell.kind != LM_CELL_TEXT)
        return add_number(table, seen, text, cell);
    if (seen->labels)
        return add_label_text(table, seen, text);
    if (table->is_quoted)
        return refuse_here(table, seen, text, "is in quotes, so it is text; save numbers without");
    return drop_or_refuse(table, seen, text, "is not a number; correct it" OR_SKIP);
}

bool lm_table_add_absent(lm_table *table, lm_column_types *seen) {
    if (may_be_missing(table, seen->column->use) || seen->column->use == LM_UNUSED_COLUMN)
        seen->kinds |= KIND(MISSING);
    else if (table->reader->reading->skip_missing)
        table->drops_rows = true;
    else
        return LM_BAD_FILE(table->reader,
                           "line %" PRId64 ", column '%.100s': the value is missing; fill it "
                           "in" OR_SKIP,
                           table->line, seen->column->name);
    return lm_spool_put(&table->spool, (lm_spooled){LM_SPOOLED_ABSENT, .real = NAN});
}

bool lm_table_end_row(lm_table *table) {
    table->rows++;
    return lm_spool_end_row(&table->spool);
}

/* A column of labels has both names and numbers. */
static bool settle_mixture(lm_table *table, lm_column_types *seen) {
    const lm_label_types *labels = seen->labels;
    seen->column->has_names = false;
    if (table->classes->given) /* numbers are renumbered only if it lists every one */
        return (labels->has_fractions && !labels->text.line) ||
               refuse_cell(table, &labels->number,
                           "is not one of the --classes; add it, or correct it");
    if (2 * labels->texts > table->rows)
        return refuse_cell(table, &labels->number,
                           "is a number in a column of text; correct it, or if all are labels, "
                           "list them all with --classes");
    if (!table->reader->reading->skip_missing)
        return refuse_cell(table, &labels->text,
                           "is text in a column of numbers; correct it, list all the labels with "
                           "--classes" OR_SKIP);
    return table->drops_rows = seen->drops_text = true;
}

static bool share_names(lm_table *table, const lm_classes *names) {
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->sorted[i].name;
        if (lm_classes_find(table->classes, name) < 0 &&
            !lm_classes_add(table->classes, name, strlen(name), table->reader->error))
            return false;
    }
    return true;
}

/* Whether the column has numbers such as 1.200, and nothing shows that the point is decimal. */
static bool may_mark_thousands(const lm_table *table, const lm_column_types *seen) {
    return table->has_semicolons && !table->marks[LM_POINT].line &&
           seen->marks & 1U << LM_POINT_OR_THOUSANDS && !(seen->marks & 1U << LM_POINT);
}

static bool holds_text(const lm_table *table, const lm_column_types *seen) {
    const bool long_ids =
        !(seen->kinds & KIND(REAL)) && /* as floats, they would merge */
        (seen->kinds & KIND(LONG_INTEGER) || (seen->beyond_float && seen->kinds & KIND(MISSING)));
    const unsigned points = 1U << LM_POINT | 1U << LM_POINT_OR_THOUSANDS;
    const bool other_commas =
        seen->marks >= 1U << LM_COMMA && (seen->marks & points || !table->decimal_commas);
    return seen->column->use >= LM_ANYTHING && seen->column->shape.rank == 1 &&
           (seen->kinds & KIND(TEXT) || seen->has_codes || long_ids || other_commas ||
            (may_mark_thousands(table, seen) && seen->kinds & KIND(INTEGER)));
}

static bool settle_column(lm_table *table, lm_column_types *seen) {
    lm_column *column = seen->column;
    if (column->has_names && seen->kinds & NUMBERS && !settle_mixture(table, seen))
        return false;
    column->use = seen->is_garbled ? LM_UNUSED_COLUMN : column->use;
    column->shape.sizes[0] = table->rows;
    column->is_text = !column->is_nested && holds_text(table, seen);
    if (column->use == LM_SEGMENTS && !column->is_text && seen->kinds & KIND(MISSING) &&
        table->reader->reading->skip_missing) {
        table->drops_rows = seen->drops_missing_words = true;
        seen->kinds &= ~KIND(MISSING);
    }
    column->row_bytes = seen->bytes / lm_max(table->rows, 1);
    if (seen->kinds & ~(KIND(INTEGER) | KIND(BOOL)))
        column->dtype = LUMET_FLOAT64;
    else
        column->dtype = seen->kinds == KIND(BOOL) ? LUMET_BOOL : LUMET_INT64;
    return !column->has_names || share_names(table, &seen->labels->names);
}

static bool settle_decimal_mark(lm_table *table) {
    const lm_example *comma = &table->marks[LM_COMMA],
                     *doubtful = &table->marks[LM_COMMA_OR_THOUSANDS];
    const bool points = table->marks[LM_POINT].line || table->marks[LM_POINT_OR_THOUSANDS].line;
    if (comma->line && points)
        return refuse_cell(table, comma,
                           "has a comma, where other numbers have a point; save all numbers "
                           "alike, with no separator for thousands");
    table->decimal_commas = !points && (table->decimal_commas || comma->line);
    if (!doubtful->line || table->decimal_commas)
        return true;
    if (!table->reader->reading->skip_missing)
        return refuse_cell(table, doubtful,
                           "could have a decimal comma or a thousands separator; save numbers "
                           "with no formatting" OR_SKIP);
    return table->drops_rows = table->drops_doubtful = true;
}

/* 1.200 is in doubt beside 950: in its own column, or in another that would be far larger. */
static bool check_points(lm_table *table) {
    enum { FAR_LARGER = 10 };
    const lm_example *example = &table->marks[LM_POINT_OR_THOUSANDS];
    if (!example->line || !table->has_semicolons || table->marks[LM_POINT].line)
        return true;
    lm_column_totals *totals = lm_add_up(table, 0, table->rows);
    if (!totals)
        return false;
    double pointed = 0, whole = 0;
    bool is_mixed = false;
    for (size_t i = 0; i < table->used_count; i++) {
        const lm_column_types *seen = &table->used[i];
        double *largest = may_mark_thousands(table, seen) ? &pointed : &whole;
        if (seen->column->use < LM_ANYTHING) {
            *largest = fmax(*largest, totals[i].largest);
            is_mixed |= largest == &pointed && seen->kinds & KIND(INTEGER);
        }
    }
    free(totals);
    return !(is_mixed || whole > FAR_LARGER * pointed) ||
           refuse_cell(table, example,
                       "could have a decimal point or a thousands separator, since the file has "
                       "semicolons; save numbers with no formatting, or with commas between cells");
}

bool lm_table_finish(lm_table *table) {
    lm_stream_close(&table->reader->stream);
    if (!settle_decimal_mark(table))
        return false;
    for (size_t i = 0; i < table->used_count; i++)
        if (!settle_column(table, &table->used[i]))
            return false;
    return lm_spool_finish(&table->spool) && check_points(table) && lm_check_summaries(table) &&
           (!table->reader->stacks_all || lm_find_keys(table)) &&
           (!table->drops_rows || lm_table_list_incomplete(table));
}
