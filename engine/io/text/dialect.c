#include "io/text/dialect.h"

#include "io/text/cell.h"

#include <stdio.h>
#include <string.h>

enum { SAMPLE = 100, LAST_HEADER_LINE = 1000 };

typedef struct guess {
    char delimiter;
    size_t width;   /* the commonest number of cells */
    size_t support; /* how many records have it */
    size_t numbers; /* how many records have a number in them */
} guess;

bool lm_go_past_line(lm_records *records, int64_t line) {
    lm_records_start(records, records->delimiter);
    for (size_t length; records->lines.number < line;)
        if (!lm_lines_next(&records->lines, &length))
            return false;
    return true;
}

static bool has_lone_hash(const lm_records *records) {
    return records->delimiter == ' ' && strcmp(lm_cell_text(records, 0), "#") == 0;
}

bool lm_is_comment(const lm_records *records) {
    return has_lone_hash(records) || strncmp(lm_cell_text(records, 0), "# ", 2) == 0;
}

static size_t count_numbers(const lm_records *records) {
    size_t numbers = 0;
    for (size_t i = 0; i < records->count; i++) {
        const lm_cell_kind kind = lm_parse_cell(lm_cell_text(records, i)).kind;
        numbers += kind != LM_CELL_TEXT && kind != LM_CELL_MISSING;
    }
    return numbers;
}

/* A title may have quotes anywhere, so a record that does not parse is passed over. */
static bool next_that_parses(lm_records *records) {
    while (!lm_records_next(records))
        if (!records->failed || records->lines.failed || records->lines.number > records->line ||
            records->line > SAMPLE || !lm_go_past_line(records, records->line))
            return false;
    return true;
}

static guess try_delimiter(lm_records *records, char delimiter) {
    guess result = {delimiter, 1};
    size_t widths[SAMPLE], seen = 0;
    lm_records_start(records, delimiter);
    while (!lm_lines_sampled(&records->lines, SAMPLE) && next_that_parses(records)) {
        const size_t numbers = count_numbers(records);
        const bool may_be_prose = numbers < records->count && !records->starts_quoted;
        if (records->count == 0 || (lm_is_comment(records) && numbers == 0) ||
            (delimiter == ' ' && may_be_prose)) /* "New York" is one cell */
            continue;
        widths[seen++] = records->count;
        size_t support = 0;
        for (size_t j = 0; j < seen; j++)
            support += widths[j] == records->count;
        if (support >= result.support)
            result = (guess){delimiter, records->count, support, result.numbers};
        result.numbers += numbers > 0;
    }
    return result;
}

static guess choose_delimiter(lm_records *records) {
    guess best = {',', 1};
    for (const char *delimiter = "\t;,| "; *delimiter; delimiter++) {
        const guess next = try_delimiter(records, *delimiter);
        if (next.width > 1 && next.support + next.numbers > best.support + best.numbers &&
            (*delimiter != ' ' || best.width == 1))
            best = next;
    }
    return best;
}

/* Whether the cells are 0, 1, 2 and so on, as pandas heads columns that have no names. */
static bool counts_from_zero(const lm_records *records) {
    for (size_t i = 0; i < records->count; i++) {
        const lm_cell cell = lm_parse_cell(lm_cell_text(records, i));
        if (cell.kind != LM_CELL_INTEGER || cell.integer != (int64_t)i)
            return false;
    }
    return true;
}

bool lm_refuse_unclear_header(const lm_reader *reader) {
    return LM_BAD_FILE(
        reader, "%s",
        "line 1 could be data, or the header that pandas writes for unnamed "
        "columns; give --no-header or --header, or start the file with column names");
}

static bool number_columns(lm_reader *reader, lm_records *records, lm_dialect *dialect) {
    dialect->lines_before_data = records->line - 1;
    dialect->least_cells = lm_records_filled(records);
    dialect->has_comments = true;
    char name[24];
    for (size_t i = 0; i < dialect->least_cells; i++)
        if (!lm_reader_add_column(reader, name, (size_t)snprintf(name, sizeof name, "%zu", i)))
            return false;
    if (!counts_from_zero(records) || reader->reading->header == LM_NO_HEADER)
        return true;
    if (reader->reading->header == LM_HEADER)
        dialect->lines_before_data = records->lines.number;
    reader->may_have_header = reader->reading->header == LM_HEADER_UNSAID;
    if (reader->may_have_header && lm_records_next(records) &&
        lm_parse_cell(lm_cell_text(records, 0)).kind == LM_CELL_REAL)
        return lm_refuse_unclear_header(reader);
    return !records->failed;
}

static const char *column_name(const lm_records *records, size_t index) {
    const char *name = lm_cell_text(records, index);
    if (index == 0 && strncmp(name, "# ", 2) == 0)
        return name + 1 + strspn(name + 1, " ");
    /* an index that pandas has read back and saved again */
    return strncmp(name, "Unnamed: ", 9) == 0 ? "" : name;
}

/* R's write.table starts each row with its name in quotes, and gives those no heading. */
static bool has_unheaded_row_names(lm_records *records) {
    const size_t headings = records->count;
    return records->starts_quoted && lm_records_next(records) && records->starts_quoted &&
           lm_records_filled(records) == headings + 1;
}

static bool read_line(lm_records *records, int64_t line) {
    return lm_go_past_line(records, line - 1) && lm_records_next(records);
}

static bool name_columns(lm_reader *reader, lm_records *records, int64_t line,
                         lm_dialect *dialect) {
    if (!read_line(records, line) ||
        (has_unheaded_row_names(records) && !lm_reader_add_column(reader, "", 0)) ||
        !read_line(records, line))
        return false;
    dialect->lines_before_data = records->lines.number;
    dialect->least_cells = reader->count + lm_records_filled(records) - has_lone_hash(records);
    dialect->has_comments = lm_is_comment(records);
    for (size_t i = has_lone_hash(records); i < records->count; i++) {
        const char *name = column_name(records, i);
        if (!lm_reader_add_column(reader, name, strlen(name)))
            return false;
    }
    return true;
}

static bool has_wanted_name(const lm_reading *reading, const lm_records *records) {
    for (size_t i = 0; i < records->count; i++)
        for (size_t j = 0; j < reading->name_count; j++)
            if (lm_compare_loosely(column_name(records, i), reading->names[j]) == 0)
                return true;
    return false;
}

/* The line above the numbers that names a column which is wanted, or 0. */
static int64_t find_wanted_header(const lm_reader *reader, lm_records *records, size_t width) {
    lm_records_start(records, records->delimiter);
    while (!lm_lines_sampled(&records->lines, SAMPLE) && next_that_parses(records)) {
        const size_t filled = lm_records_filled(records), numbers = count_numbers(records);
        if (numbers >= width)
            break;
        if (numbers == 0 && (filled > 1 || width == 1) && !lm_is_comment(records) &&
            has_wanted_name(reader->reading, records))
            return records->line;
    }
    return 0;
}

/* A title has too few cells, or only its first filled. */
static bool is_title(const lm_records *records, size_t width) {
    return width > 1 &&
           (lm_records_filled(records) == 1 || records->count + records->starts_quoted < width);
}

bool lm_find_dialect(lm_reader *reader, lm_records *records, lm_dialect *dialect) {
    const guess best = choose_delimiter(records);
    dialect->delimiter = records->delimiter = best.delimiter;
    int64_t header = find_wanted_header(reader, records, best.width);
    /* Names can overrule the guess. Only they can show that spaces part cells of text. */
    for (const char *other = best.width == 1 ? " " : "\t;,|"; !header && *other; other++) {
        records->delimiter = *other;
        header = *other == best.delimiter ? 0 : find_wanted_header(reader, records, 2);
        if (header)
            dialect->delimiter = *other;
    }
    if (header)
        return name_columns(reader, records, header, dialect);
    lm_records_start(records, best.delimiter);
    while (records->lines.number < LAST_HEADER_LINE && lm_records_next(records)) {
        const size_t filled = lm_records_filled(records), numbers = count_numbers(records);
        if (filled == 0)
            continue;
        if (lm_is_comment(records))
            header = records->count - has_lone_hash(records) == best.width ? records->line : header;
        else if (numbers < filled && is_title(records, best.width))
            header = records->line; /* if numbers come next, they are held to its width */
        else if (numbers < filled || header)
            return name_columns(reader, records, numbers < filled ? records->line : header,
                                dialect);
        else
            return number_columns(reader, records, dialect);
    }
    return !records->failed && LM_BAD_FILE(reader, "%s",
                                           "no table starts in its first 1,000 lines; it needs a "
                                           "line of column names, then a line for each sample");
}
