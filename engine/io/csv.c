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

static bool heads_a_summary(const char *cell, size_t length) {
    static const char *const words[] = {"total", "totals", "grand total", "sum", "average", "mean"};
    for (size_t i = 0; cell[0] >= 'A' && i < LM_LENGTH(words); i++)
        if (length == strlen(words[i]) && strncasecmp(cell, words[i], length) == 0)
            return true;
    return false;
}

static bool may_be_no_sample(const char *first_cell, size_t length) {
    const size_t quotes = first_cell[0] == '"';
    return first_cell[quotes] == '#' || heads_a_summary(first_cell + quotes, length - 2 * quotes);
}

/* The end of a cell that is not used, or NULL if only the tokeniser can tell. */
static const char *pass_cell(const char *cell, const char *line_end, char delimiter) {
    if (*cell == '"') {
        const size_t size = lm_plainly_quoted(cell, line_end, delimiter);
        return size ? cell + size : NULL;
    }
    const char *end = memchr(cell, delimiter, (size_t)(line_end - cell));
    end = end ? end : line_end;
    return (unsigned char)*cell > ' ' || (end == cell && delimiter != ' ') ? end : NULL;
}

/* In most lines, each used cell is a bare number like those above it. Such a line is read where it
 * lies, with no record made. Any other gives false, and leaves no trace. */
static bool add_routine_line(csv_file *csv, const char *line, const char *line_end) {
    lm_table *table = &csv->table;
    const char delimiter = csv->dialect.delimiter, *at = line;
    const lm_survey *seen = table->used, *past = seen + table->used_count;
    const size_t spooled = table->spool.length, last = table->reader->count - 1;
    for (size_t index = 0;; index++) {
        if (seen < past && seen->index == index) {
            lm_cell cell;
            at = lm_scan_number(at, line_end, delimiter != ',', &cell);
            if (!at || !(seen++->routine & lm_sort_of(cell)) ||
                !lm_spool_put(&table->spool, lm_spooled_number(cell)))
                break;
        } else {
            at = pass_cell(at, line_end, delimiter);
            if (!at || (index == 0 && may_be_no_sample(line, (size_t)(at - line))))
                break;
        }
        if (index == last && at == line_end && table->used_count > 0)
            return true;
        if (index == last || *at++ != delimiter)
            break;
    }
    table->spool.length = spooled;
    return false;
}

static bool add_row(csv_file *csv, size_t filled) {
    lm_table *table = &csv->table;
    const lm_reader *reader = table->reader;
    const lm_records *records = &csv->records;
    const bool is_short = records->count < csv->dialect.least_cells;
    table->line = records->line;
    csv->summaries += heads_a_summary(lm_cell_text(records, 0), strlen(lm_cell_text(records, 0)));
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
    int64_t blanks = 0, first_blank = 0;
    size_t length;
    for (const char *line; (line = lm_lines_next(&records->lines, &length));) {
        if (!(blanks && one_column) && add_routine_line(csv, line, line + length)) {
            if (!lm_table_end_row(&csv->table))
                return false;
            continue;
        }
        if (!lm_records_split(records, line, length))
            return false;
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
    return !records->lines.failed;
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
