/* What the text of one cell means. */
#ifndef LM_CELL_H
#define LM_CELL_H

#include "base/compiler.h"

typedef enum lm_cell_kind {
    LM_CELL_MISSING,
    LM_CELL_BOOL,
    LM_CELL_INTEGER,
    LM_CELL_LONG_INTEGER, /* too long for int64 */
    LM_CELL_REAL,
    LM_CELL_TEXT
} lm_cell_kind;

typedef enum lm_decimal_mark {
    LM_NO_MARK,
    LM_POINT,
    LM_POINT_OR_THOUSANDS, /* as in 1.234 */
    LM_COMMA,
    LM_COMMA_OR_THOUSANDS, /* as in 1,234 */
    LM_MARKS
} lm_decimal_mark;

typedef struct lm_cell {
    lm_cell_kind kind;
    lm_decimal_mark mark;
    union {
        int64_t integer; /* of a bool or an integer */
        double real;     /* of any other cell; NaN unless it is a number */
    };
} lm_cell;

lm_cell lm_parse_cell(const char *text);

/* Gives the end of the number in digits that `text` starts with, or NULL. The byte at `end` must be
 * one that no number holds. */
const char *lm_scan_number(const char *text, const char *end, bool commas, lm_cell *cell);

static inline bool lm_holds_integer(lm_cell cell) {
    return cell.kind == LM_CELL_INTEGER || cell.kind == LM_CELL_BOOL;
}

/* Whether text is a number in a display format, such as 12%, $5 or 1,234.5. */
bool lm_looks_formatted(const char *text);

/* Whether it is a list of strings as Python prints one, such as ['a', 'b']. */
bool lm_looks_like_strings(const char *text);

/* Whether it is that, or such as [0.1, 0.9] or tensor(0.9). */
bool lm_looks_printed(const char *text);

#endif
