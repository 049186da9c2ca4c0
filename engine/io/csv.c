/* Tables of delimited text. */
#include "io/dialect.h"
#include "io/table.h"

#include <inttypes.h>
#include <strings.h>

typedef struct csv_file {
    lm_table table;
    lm_records records;
    lm_dialect dialect;
    int64_t summaries; /* rows that are headed like a spreadsheet's total */
} csv_file;

static bool add_absent_row(lm_table *table) {
    for (size_t i = 0; i < table->used_count; i++)
        if (!lm_table_add_absent(table, &table->used[i]))
            return false;
    return lm_table_end_row(table);
}

/* In a file of one column, a blank line before a row is how polars writes a missing value. */
static bool add_blank_lines(lm_table *table, int64_t first, int64_t count) {
    if (!table->reader->reading->skip_missing)
        return LM_BAD_FILE(table->reader,
                           "line %" PRId64 " is blank, which in a file of one column is a missing "
                           "value; fill it in, or drop such rows with --skip-missing",
                           first);
    while (count-- > 0)
        if (!add_absent_row(table))
            return false;
    return true;
}

static bool heads_a_summary(const char *cell) {
    static const char *const words[] = {"total", "totals", "grand total", "sum", "average", "mean"};
    for (size_t i = 0; cell[0] >= 'A' && i < LM_LENGTH(words); i++)
        if ((cell[0] | ' ') == words[i][0] && strcasecmp(cell, words[i]) == 0)
            return true;
    return false;
}

static bool add_row(csv_file *csv, size_t filled) {
    lm_table *table = &csv->table;
    const lm_reader *reader = table->reader;
    const lm_records *records = &csv->records;
    const bool is_short = records->count < csv->dialect.least_cells;
    table->line = records->line;
    csv->summaries += heads_a_summary(lm_cell_text(records, 0));
    if (is_short && reader->reading->skip_missing)
        return add_absent_row(table);
    if (is_short || filled > reader->count)
        return LM_BAD_FILE(reader,
                           "line %" PRId64 " has %zu cell%s, but the table has %zu column%s; check "
                           "it and the header for a stray or missing '%c'",
                           records->line, records->count, records->count == 1 ? "" : "s",
                           reader->count, reader->count == 1 ? "" : "s", csv->dialect.delimiter);
    for (lm_survey *seen = table->used; seen < table->used + table->used_count; seen++) {
        const char *text = lm_cell_text(records, seen->index);
        if (!lm_table_add(table, seen, text, lm_parse_cell(text)))
            return false;
    }
    return lm_table_end_row(table);
}

static bool add_rows(csv_file *csv) {
    lm_records *records = &csv->records;
    const bool one_column = csv->table.reader->count == 1;
    for (int64_t blanks = 0, first_blank = 0; lm_records_next(records);) {
        const size_t filled = lm_records_filled(records);
        if (csv->dialect.has_comments && lm_is_comment(records))
            continue;
        if (filled == 0 && !(one_column && records->starts_quoted)) { /* "" is pandas' NaN */
            first_blank = blanks++ ? first_blank : records->line;
            continue;
        }
        if ((blanks && one_column && !add_blank_lines(&csv->table, first_blank, blanks)) ||
            !add_row(csv, filled))
            return false;
        blanks = 0;
    }
    return !records->failed;
}

static bool prepare(lm_reader *reader, lm_classes *classes) {
    csv_file *csv = reader->state;
    if (!lm_table_start(&csv->table, reader, classes) ||
        !lm_go_past_line(&csv->records, csv->dialect.lines_before_data))
        return false;
    csv->table.decimal_commas = csv->dialect.delimiter == ';';
    lm_lines_let_go(&csv->records.lines);
    const bool added = add_rows(csv);
    lm_records_free(&csv->records);
    if (csv->summaries == 1)
        reader->warning = "a row that is headed like a total or a mean is read as a sample; if it "
                          "is not one, delete it";
    return added && lm_table_finish(&csv->table);
}

static void close_csv(lm_reader *reader) {
    csv_file *csv = reader->state;
    lm_records_free(&csv->records);
    lm_table_free(&csv->table);
}

bool lm_open_csv(lm_reader *reader) {
    static const lm_format format = {prepare, lm_table_read, close_csv};
    if (!lm_reader_start(reader, &format, sizeof(csv_file)))
        return false;
    csv_file *csv = reader->state;
    reader->keeps_order = true;
    return lm_lines_open(&csv->records.lines, reader) &&
           lm_find_dialect(reader, &csv->records, &csv->dialect);
}
