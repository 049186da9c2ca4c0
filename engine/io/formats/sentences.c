/* Plain text, with a row on each line, as translations and transcripts are kept. */
#include "io/formats/formats.h"
#include "io/text/lines.h"
#include "io/text/table.h"

#include <math.h>

typedef struct sentence_file {
    lm_table table;
    lm_lines lines;
    lm_nested line; /* to end it with a NUL */
} sentence_file;

static bool prepare(lm_reader *reader, lm_classes *classes) {
    sentence_file *file = reader->state;
    lm_table *table = &file->table;
    bool ok = lm_table_start(table, reader, classes);
    table->is_quoted = true;
    lm_lines_let_go(&file->lines);
    size_t length;
    for (const char *line; ok && (line = lm_lines_next(&file->lines, &length));) {
        table->line = file->lines.number;
        lm_nested_clear(&file->line);
        ok = lm_nested_add_text(&file->line, line, length, reader->error) &&
             lm_table_add(table, table->used, file->line.bytes,
                          (lm_cell){LM_CELL_TEXT, .real = NAN}) &&
             lm_table_end_row(table);
    }
    lm_lines_free(&file->lines);
    return ok && !file->lines.failed && lm_table_finish(table);
}

static void close_sentences(lm_reader *reader) {
    sentence_file *file = reader->state;
    lm_table_free(&file->table);
    lm_lines_free(&file->lines);
    lm_nested_free(&file->line);
}

bool lm_open_sentences(lm_reader *reader) {
    static const lm_format format = {prepare, lm_table_read, close_sentences};
    return lm_reader_start(reader, &format, sizeof(sentence_file)) &&
           lm_lines_open(&((sentence_file *)reader->state)->lines, reader) &&
           lm_reader_add_column(reader, "text", 4);
}
