/* A table's cells, put by as they are parsed and then taken back in order. Only one block of rows
 * is in memory; the rest wait in a temporary file. */
#ifndef LM_SPOOL_H
#define LM_SPOOL_H

#include "io/reader.h"

#include <string.h>

typedef enum lm_spooled_kind {
    LM_SPOOLED_INTEGER,
    LM_SPOOLED_REAL,
    LM_SPOOLED_DOUBTFUL, /* a real, unless its comma separates thousands */
    LM_SPOOLED_MISSING,
    LM_SPOOLED_ABSENT, /* stands for all of a column's cells in this row */
    LM_SPOOLED_TEXT,
    LM_SPOOLED_NESTED, /* so many bytes follow, with the cells of a list or a record */
    LM_SPOOLED_LIST,   /* among those: so many items follow */
    LM_SPOOLED_RECORD  /* or fields, in the order of the column's */
} lm_spooled_kind;

typedef struct lm_spooled {
    lm_spooled_kind kind;
    union {
        int64_t integer;
        double real;
        const char *text; /* once taken back, it lasts until the next row */
    };
} lm_spooled;

typedef struct lm_spool {
    lm_reader *reader;
    char *block;
    size_t capacity, length, taken;
    int file;        /* -1 while one block holds it all */
    uint64_t offset; /* of the next block to take */
} lm_spool;

/* Call these after putting each row, after the last, and before taking each. */
bool lm_spool_end_row(lm_spool *spool);
bool lm_spool_finish(lm_spool *spool);
bool lm_spool_start_row(lm_spool *spool);

void lm_spool_rewind(lm_spool *spool);
void lm_spool_free(lm_spool *spool);

LM_INLINE bool lm_spool_put(lm_spool *spool, lm_spooled cell) {
    const bool is_text = cell.kind == LM_SPOOLED_TEXT;
    const size_t size = is_text ? strlen(cell.text) + 1 : sizeof cell.integer;
    if (!lm_make_room(spool->reader->error, &spool->block, &spool->capacity,
                      spool->length + 1 + size, 1))
        return false;
    char *at = spool->block + spool->length;
    spool->length += 1 + size;
    *at++ = (char)cell.kind;
    if (is_text)
        memcpy(at, cell.text, size);
    else
        memcpy(at, &cell.integer, sizeof cell.integer);
    return true;
}

LM_INLINE lm_spooled lm_spool_take(lm_spool *spool) {
    const char *at = spool->block + spool->taken;
    lm_spooled cell = {(lm_spooled_kind)*at++};
    if (cell.kind == LM_SPOOLED_TEXT)
        cell.text = at;
    else
        memcpy(&cell.integer, at, sizeof cell.integer);
    spool->taken += 1 + (cell.kind == LM_SPOOLED_TEXT ? strlen(at) + 1 : sizeof cell.integer);
    if (cell.kind == LM_SPOOLED_NESTED)
        spool->taken += (size_t)cell.integer;
    return cell;
}

#endif
