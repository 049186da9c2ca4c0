/* What every file format offers: named columns, read a batch of rows at a time. A column is a CSV
 * column or an array. To add a format, write its opener and teach reader.c to recognise it. */
#ifndef LM_READER_H
#define LM_READER_H

#include "base/error.h"
#include "io/classes.h"
#include "tensor/shape.h"

#include <stdio.h>

typedef enum lm_use {
    LM_UNUSED_COLUMN,
    LM_NUMBERS,  /* text is an error */
    LM_LABELS,   /* text names classes */
    LM_ANYTHING, /* text stays text */
    LM_IF_USABLE /* the same, but nobody asked for it by name, so nothing in it is an error */
} lm_use;

typedef struct lm_column {
    char *name; /* "" if it has none, as for an index */
    lm_use use; /* set by the caller; `prepare` may find that it is not usable after all */

    /* Set by `prepare`: */
    lumet_dtype dtype;
    lm_shape shape; /* of the whole column */
    bool is_text;   /* whether it is read as strings */
    bool has_names; /* whether it is read as the ids of class names */

    /* Set by `read`, until the next: dense rows, or for text an array of strings. */
    void *data;
} lm_column;

typedef struct lm_reader lm_reader;

typedef struct lm_format {
    /* Works out the types and shapes of the used columns, and adds any class names. */
    bool (*prepare)(lm_reader *reader, lm_classes *classes);
    /* Reads the next rows of each used column. One with no axes is the same each time. */
    bool (*read)(lm_reader *reader, int64_t rows);
    /* Frees `state` and the columns' data. */
    void (*close)(lm_reader *reader);
} lm_format;

struct lm_reader {
    const lm_format *format;
    const char *path; /* as messages show it */
    FILE *file;       /* it can seek, even if the path was a pipe */
    lm_error *error;
    const char *warning; /* about the file as a whole, or NULL */
    bool keeps_order;    /* whether the columns have an order of their own, as arrays do not */
    lm_column *columns;
    size_t count;
    void *state;
};

/* "-" is standard input. The format is told from the first bytes, not from the name. Close the
 * reader even after a failure. */
bool lm_reader_open(lm_reader *reader, const char *path, lm_error *error);
void lm_reader_close(lm_reader *reader);

/* For formats. Each opener lists the columns. */
bool lm_open_npy(lm_reader *reader);
bool lm_open_npz(lm_reader *reader);
bool lm_open_csv(lm_reader *reader);
bool lm_reader_add_column(lm_reader *reader, const char *name, size_t length);

/* realloc that sets the error. On failure the block stays as it was. */
bool lm_resize(lm_error *error, void *block_address, size_t count, size_t size);

/* Fails with a message that starts with the file's name. */
#define LM_BAD_FILE(reader, format, ...)                                                           \
    LM_FAIL((reader)->error, LUMET_EFILE, "%s: " format, (reader)->path, __VA_ARGS__)

#endif
