#include "io/dialect.h"

#include "io/cell.h"

#include <inttypes.h>
#include <string.h>

enum { SAMPLE = 40 };

typedef struct guess {
    char delimiter;
    size_t width;   /* the commonest number of cells */
    size_t support; /* how many records have it */
    size_t numbers; /* how many records have a number in them */
} guess;

static size_t count_numbers(const lm_records *records) {
    size_t numbers = 0;
    for (size_t i = 0; i < records->count; i++) {
        const lm_cell_kind kind = lm_parse_cell(lm_cell_text(records, i), false).kind;
        numbers += kind != LM_CELL_TEXT && kind != LM_CELL_MISSING;
    }
    return numbers;
}

static guess try_delimiter(lm_reader *reader, lm_records *records, char delimiter) {
    guess result = {delimiter, 1};
    size_t widths[SAMPLE], seen = 0;
    bool ok = lm_records_start(records, reader, delimiter);
    for (int i = 0; ok && i < SAMPLE && lm_records_next(records); i++) {
        const size_t numbers = count_numbers(records);
        if (records->count == 0 ||
            (delimiter == ' ' && numbers < records->count)) /* "New York" is one cell */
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

static guess choose_delimiter(lm_reader *reader, lm_records *records) {
    guess best = {',', 1};
    for (const char *delimiter = "\t;,| "; *delimiter; delimiter++) {
        if (*delimiter == ' ' && best.width > 1)
            break;
        const guess next = try_delimiter(reader, records, *delimiter);
        if (next.width > 1 && next.support + next.numbers > best.support + best.numbers)
            best = next;
    }
    return best;
}

/* Whether the cells are 0, 1, 2 and so on, as pandas heads columns that have no names. */
static bool counts_from_zero(const lm_records *records) {
    for (size_t i = 0; i < records->count; i++) {
        const lm_cell cell = lm_parse_cell(lm_cell_text(records, i), false);
        if (cell.kind != LM_CELL_INTEGER || cell.integer != (int64_t)i)
            return false;
    }
    return true;
}

static bool number_columns(lm_reader *reader, lm_records *records, lm_dialect *dialect) {
    dialect->lines_before_data = records->line - 1;
    dialect->least_cells = lm_records_filled(records);
    char name[24];
    for (size_t i = 0; i < dialect->least_cells; i++)
        if (!lm_reader_add_column(reader, name, (size_t)snprintf(name, sizeof name, "%zu", i)))
            return false;
    if (!counts_from_zero(records))
        return true;
    reader->warning = "its first line is read as data; if it is the header that pandas writes for "
                      "unnamed columns, name them";
    const int64_t line = records->line;
    if (lm_records_next(records) &&
        lm_parse_cell(lm_cell_text(records, 0), false).kind == LM_CELL_REAL)
        return LM_BAD_FILE(reader,
                           "line %" PRId64 " could be data, or the header that pandas writes for "
                           "unnamed columns; start the file with column names",
                           line);
    return !records->failed;
}

static bool name_columns(lm_reader *reader, const lm_records *records, lm_dialect *dialect) {
    dialect->lines_before_data = records->lines_read;
    const bool lone_hash = dialect->delimiter == ' ' &&
                           strcmp(lm_cell_text(records, 0), "#") == 0; /* from np.savetxt */
    dialect->least_cells = lm_records_filled(records) - lone_hash;
    for (size_t i = lone_hash; i < records->count; i++) {
        const char *name = lm_cell_text(records, i);
        if (i == 0 && strncmp(name, "# ", 2) == 0)
            name += 2;
        if (strncmp(name, "Unnamed: ", 9) ==
            0) /* an index that pandas has read back and saved again */
            name = "";
        if (!lm_reader_add_column(reader, name, strlen(name)))
            return false;
    }
    return true;
}

/* A title has too few cells, or only its first filled. */
static bool is_title(const lm_records *records, size_t width) {
    return width > 1 && (lm_records_filled(records) == 1 || records->count < width);
}

bool lm_find_dialect(lm_reader *reader, lm_records *records, lm_dialect *dialect) {
    const guess best = choose_delimiter(reader, records);
    dialect->delimiter = best.delimiter;
    if (!lm_records_start(records, reader, best.delimiter))
        return false;
    int64_t title_line = 0;
    while (lm_records_next(records)) {
        const size_t filled = lm_records_filled(records), numbers = count_numbers(records);
        if (filled == 0)
            continue;
        if (is_title(records, best.width) && numbers < filled) {
            title_line = records->line;
            continue;
        }
        if (numbers < filled)
            return name_columns(reader, records, dialect);
        if (!title_line)
            return number_columns(reader, records, dialect);
        /* What looked like a title was the header: the rows will be held to its width. */
        for (lm_records_start(records, reader, best.delimiter);
             lm_records_next(records) && records->line < title_line;)
            ;
        return !records->failed && name_columns(reader, records, dialect);
    }
    return !records->failed && LM_BAD_FILE(reader, "%s",
                                           "there is no table in it; it needs a line of column "
                                           "names, then a line for each sample");
}
