/* Tables of delimited text. */
#include "io/formats/formats.h"
#include "io/text/dialect.h"
#include "io/text/table.h"

#include <inttypes.h>

enum { BLANK, NUMBER, TEXT };

typedef struct csv_file {
    lm_table table;
    lm_records records;
    lm_dialect dialect;
    int64_t starts[3]; /* how many rows have a first cell that is blank, a number or text */
    int last_start;
    bool has_ids; /* in a first column that is not read */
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

static bool may_be_no_sample(const char *cell, size_t length, size_t index) {
    const size_t quotes = cell[0] == '"';
    return (index == 0 && cell[quotes] == '#') ||
           (index < LM_HEADING_CELLS && lm_heading_of(cell + quotes, length - 2 * quotes));
}

static void note_start(csv_file *csv, const char *cell) {
    const char first = cell[cell[0] == '"'];
    if (csv->has_ids)
        lm_note_id(csv->table.reader, cell + (cell[0] == '"'), csv->dialect.delimiter);
    csv->last_start = !first || first == '"' || first == csv->dialect.delimiter ? BLANK
                      : first <= '9'                                            ? NUMBER
                                                                                : TEXT;
    csv->starts[csv->last_start]++;
    csv->table.line = csv->records.lines.number;
}

/* A last row with no known heading is still suspect if its first cell is like no other. */
static void note_last_row(csv_file *csv) {
    enum { MOST_CELLS = 1 << 22 }; /* a spreadsheet's size, and cheap to go over again */
    lm_table *table = &csv->table;
    const bool has_no_headings = table->used_count == table->reader->count;
    if (table->summaries.count > 0 || table->rows < 3)
        return;
    if (csv->last_start != NUMBER && csv->starts[csv->last_start] == 1)
        lm_note_heading(table, table->rows - 1, LM_ODD_ONE_OUT);
    else if (has_no_headings && table->rows * (int64_t)table->used_count <= MOST_CELLS)
        lm_note_heading(table, table->rows - 1, LM_UNHEADED);
}

static bool repeats_used_names(const lm_table *table, const lm_records *records) {
    for (const lm_column_types *seen = table->used; seen < table->used + table->used_count;
         seen++) {
        const char *cell = lm_cell_text(records, seen->index);
        if (strcmp(cell, seen->column->name) != 0 || lm_parse_cell(cell).kind != LM_CELL_TEXT)
            return false;
    }
    return table->used_count > 1;
}

/* As where files have been joined, perhaps with their columns in another order. */
static bool repeats_header(const lm_reader *reader, const lm_records *records) {
    size_t names = 0;
    for (size_t i = 0; i < reader->count && i < records->count; i++) {
        const char *cell = lm_cell_text(records, i);
        cell += strncmp(cell, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
        size_t k = lm_compare_loosely(cell, reader->columns[i].name) == 0 ? i : 0;
        while (k < reader->count && lm_compare_loosely(cell, reader->columns[k].name) != 0)
            k++;
        if (k == reader->count || (cell[0] && lm_parse_cell(cell).kind != LM_CELL_TEXT))
            return false;
        names += cell[0] && (i == 0 || strcmp(cell, lm_cell_text(records, i - 1)) != 0);
    }
    return names > 0 && names + 1 >= reader->count && (names > 1 || reader->count == 1);
}

/* In most lines, each used cell is a bare number like those above it. Such a line is read where it
 * lies, with no record made. Any other gives false, and leaves no trace. */
static bool add_routine_line(csv_file *csv, const char *line, const char *line_end) {
    lm_table *table = &csv->table;
    const char delimiter = csv->dialect.delimiter, *at = line;
    const lm_column_types *seen = table->used, *past = seen + table->used_count;
    const size_t spooled = table->spool.length, last = table->reader->count - 1;
    for (size_t index = 0;; index++) {
        if (seen < past && seen->index == index) {
            lm_cell cell;
            at = lm_scan_number(at, line_end, delimiter != ',', &cell);
            if (!at || !(seen->routine & lm_sort_of(cell)) ||
                !lm_table_add_routine(table, seen++, cell))
                break;
        } else {
            const char *cell = at;
            const bool is_plain = (unsigned char)*cell > ' ' ||
                                  (delimiter != ' ' && (*cell == delimiter || cell == line_end));
            at = is_plain ? lm_cell_end(cell, line_end, delimiter) : NULL;
            if (!at || may_be_no_sample(cell, (size_t)(at - cell), index))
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
    const bool is_header = repeats_header(reader, records) || repeats_used_names(table, records);
    lm_heading heading = LM_ORDINARY;
    for (size_t i = 0; !heading && i < LM_HEADING_CELLS; i++)
        heading = lm_heading_of(lm_cell_text(records, i), strlen(lm_cell_text(records, i)));
    note_start(csv, lm_cell_text(records, 0));
    table->line = records->line;
    lm_note_heading(table, table->rows, heading);
    if (is_header && !reader->reading->skip_missing)
        return LM_BAD_FILE(reader,
                           "line %" PRId64 " repeats the header; delete it, or if the first line "
                           "is a sample too, start the file with column names",
                           records->line);
    if ((is_short || is_header) && reader->reading->skip_missing)
        return add_absent_row(table);
    if (is_short || filled > reader->count)
        return LM_BAD_FILE(reader,
                           "line %" PRId64 " has %zu cell%s, but the table has %zu column%s; check "
                           "it and the header for a stray or missing '%c'",
                           records->line, records->count, records->count == 1 ? "" : "s",
                           reader->count, reader->count == 1 ? "" : "s", csv->dialect.delimiter);
    for (lm_column_types *seen = table->used; seen < table->used + table->used_count; seen++) {
        const char *text = lm_cell_text(records, seen->index);
        if (!lm_table_add(table, seen, text, lm_parse_cell(text)))
            return false;
    }
    return lm_table_end_row(table);
}

static bool add_rows(csv_file *csv) {
    lm_records *records = &csv->records;
    const lm_reader *reader = csv->table.reader;
    const bool one_column = reader->count == 1;
    bool has_text = false;
    for (size_t i = 0; i < reader->count; i++)
        has_text |= lm_is_free_text(&reader->columns[i]);
    int64_t blanks = 0, first_blank = 0;
    size_t length;
    for (const char *line; (line = lm_lines_next(&records->lines, &length));) {
        if (!(blanks && one_column) && add_routine_line(csv, line, line + length)) {
            note_start(csv, line);
            if (!lm_table_end_row(&csv->table))
                return false;
            continue;
        }
        if (!lm_records_split(records, line, length))
            return false;
        const size_t filled = lm_records_filled(records);
        if (csv->dialect.has_comments && lm_is_comment(records))
            continue;
        const bool may_be_empty_texts = has_text && filled == 0 && records->count > 1;
        if (may_be_empty_texts && !records->starts_quoted && !reader->reading->skip_missing)
            return LM_BAD_FILE(reader,
                               "line %" PRId64 " has only empty cells; delete it, or if it is a "
                               "sample, write its first as \"\"",
                               records->line);
        /* "" is pandas' NaN */
        if (filled == 0 && !((one_column || may_be_empty_texts) && records->starts_quoted)) {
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
    csv->table.decimal_commas = csv->table.has_semicolons = csv->dialect.delimiter == ';';
    csv->has_ids = lm_may_have_ids(reader);
    lm_lines_let_go(&csv->records.lines);
    const bool added = add_rows(csv);
    lm_records_free(&csv->records);
    note_last_row(csv);
    return added && lm_table_finish(&csv->table);
}

static void close_csv(lm_reader *reader) {
    csv_file *csv = reader->state;
    lm_records_free(&csv->records);
    lm_table_free(&csv->table);
}

/* JSON Lines below a comment or a code fence would pass for a table with a title. */
static bool check_for_json(lm_lines *lines) {
    size_t length;
    const char *line = lm_lines_next(lines, &length);
    const bool is_remark = line && strchr("/#`", line[0]);
    line = is_remark ? lm_lines_next(lines, &length) : NULL;
    return !lines->failed &&
           (!line || strncmp(line, "{\"", 2) != 0 ||
            LM_BAD_FILE(lines->reader, "%s", "line 1 is not JSON, as the next line is; delete it"));
}

bool lm_open_csv(lm_reader *reader) {
    static const lm_format format = {prepare, lm_table_read, close_csv};
    if (!lm_reader_start(reader, &format, sizeof(csv_file)))
        return false;
    csv_file *csv = reader->state;
    reader->keeps_order = true;
    return lm_lines_open(&csv->records.lines, reader) && check_for_json(&csv->records.lines) &&
           lm_find_dialect(reader, &csv->records, &csv->dialect);
}
