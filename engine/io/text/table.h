/* What CSV and JSON Lines share. A format hands over every used cell of the file, once, before any
 * batch is read. That settles each column's type and finds any bad cell, so how a column is read
 * never depends on the batch size. type_inference.c takes the cells in, and table.c gives the
 * batches. */
#ifndef LM_TABLE_H
#define LM_TABLE_H

#include "io/text/cell.h"
#include "io/text/screening.h"
#include "io/text/spool.h"

/* The first cell of some kind. */
typedef struct lm_example {
    int64_t line; /* 0 if there is none */
    const lm_column *column;
    char text[44];
} lm_example;

typedef struct lm_label_types {
    lm_classes names;
    lm_example text, number;
    int64_t texts;
    bool has_fractions;
} lm_label_types;

/* What has been seen of a used column. */
typedef struct lm_column_types {
    lm_column *column;
    size_t index;          /* of the column */
    unsigned routine;      /* the lm_sort_of() numbers that can tell no more about it */
    int64_t width;         /* cells in each row: more than one for lists */
    int64_t bytes;         /* of its text, lists or records */
    unsigned kinds, marks; /* a bit for each lm_cell_kind and lm_decimal_mark */
    bool beyond_float;
    bool has_codes;                           /* see LM_GROUPS */
    size_t fewest_places, most_padded_places; /* of decimals; the last of those that end in 0 */
    bool drops_text, drops_missing_words;
    bool is_garbled;        /* whether a spare column has text that is not UTF-8 */
    lm_label_types *labels; /* only where text would name classes */
} lm_column_types;

typedef struct lm_table {
    lm_reader *reader;
    int64_t line;        /* the format keeps this up, for messages */
    bool decimal_commas; /* whether 1,234 is known to be a fraction */
    bool has_semicolons; /* as where 1.234 is a whole number */
    bool is_quoted;      /* the format sets this for a cell that is text whatever it spells */
    lm_classes *classes;
    lm_column_types *used;
    size_t used_count;
    int64_t rows;
    lm_example marks[LM_MARKS];
    bool drops_rows, drops_doubtful;
    lm_summaries summaries;
    lm_spool spool;
} lm_table;

/* Lists the used columns, whose shapes already have any axes after the first. */
bool lm_table_start(lm_table *table, lm_reader *reader, lm_classes *classes);

/* A bit for each kind of cell with each decimal mark. */
static inline unsigned lm_sort_of(lm_cell cell) {
    return 1U << (cell.kind * LM_MARKS + cell.mark);
}

static inline lm_spooled lm_spooled_number(lm_cell cell) {
    return (lm_spooled){lm_holds_integer(cell)               ? LM_SPOOLED_INTEGER
                        : cell.mark == LM_COMMA_OR_THOUSANDS ? LM_SPOOLED_DOUBTFUL
                                                             : LM_SPOOLED_REAL,
                        .integer = cell.integer};
}

static inline double lm_real_of(lm_cell cell) {
    return lm_holds_integer(cell) ? (double)cell.integer : cell.real;
}

/* Adds a number of a kind that the column has had. Taking the row back need not undo the rest. */
LM_INLINE bool lm_table_add_routine(lm_table *table, const lm_column_types *seen, lm_cell cell) {
    if (seen->column->has_extremes) {
        double *extremes = seen->column->extremes;
        const double real = lm_real_of(cell);
        extremes[0] = real < extremes[0] ? real : extremes[0];
        extremes[1] = real < extremes[1] && real >= 0 ? real : extremes[1];
        extremes[2] = real > extremes[2] ? real : extremes[2];
    }
    return lm_spool_put(&table->spool, lm_spooled_number(cell));
}

bool lm_table_examine(lm_table *table, lm_column_types *seen, const char *text, lm_cell cell);

/* A row is `width` cells for each used column in turn. `text` may be NULL for a number. */
LM_INLINE bool lm_table_add(lm_table *table, lm_column_types *seen, const char *text,
                            lm_cell cell) {
    return seen->routine & lm_sort_of(cell) ? lm_table_add_routine(table, seen, cell)
                                            : lm_table_examine(table, seen, text, cell);
}

bool lm_table_add_absent(lm_table *table, lm_column_types *seen); /* in place of all `width` */
bool lm_table_add_nested(lm_table *table, lm_column_types *seen); /* the value in `nested` */
bool lm_table_end_row(lm_table *table);
bool lm_table_finish(lm_table *table);

/* Lists the rows that `drops_rows` says there are. */
bool lm_table_list_incomplete(lm_table *table);

/* For lm_format, where the reader's state starts with a table. */
bool lm_table_read(lm_reader *reader, int64_t rows);
void lm_table_free(lm_table *table);

#endif
