/* A text file, a line at a time. It is read once, so that it may be a pipe, but its top can be
 * gone over again until lm_lines_let_go(). */
#ifndef LM_LINES_H
#define LM_LINES_H

#include "io/reader.h"

enum { LM_LONGEST_LINE = 1 << 26 };

typedef struct lm_lines {
    lm_reader *reader;
    int64_t number; /* of the latest line, from 1 */
    bool failed, keeps_top;
    char line_end;
    char *input;
    size_t capacity, top, start, end;
    uint64_t bytes_read;
} lm_lines;

bool lm_lines_open(lm_lines *lines, lm_reader *reader);
void lm_lines_rewind(lm_lines *lines);
void lm_lines_let_go(lm_lines *lines);

/* The line, until the next call. Past `length` comes its ending or a NUL. Gives NULL at the end,
 * and after a fault, which sets `failed`. */
const char *lm_lines_next(lm_lines *lines, size_t *length);

/* Whether enough has been read to judge the file by: `wanted` lines, or fewer that are long. */
bool lm_lines_sampled(const lm_lines *lines, int64_t wanted);

void lm_lines_free(lm_lines *lines);

#endif
