/* What every file format offers: named columns, read a batch of rows at a time. A column is a
 * table's column or an array. */
#ifndef LM_READER_H
#define LM_READER_H

#include "base/error.h"
#include "io/classes.h"
#include "io/nested.h"
#include "io/stream.h"
#include "tensor/shape.h"

enum { LM_MOST_COLUMNS = 1 << 20 };

#define LM_DIGITS "0123456789"

typedef enum lm_use {
    LM_UNUSED_COLUMN,
    LM_NUMBERS,  /* text is an error */
    LM_LABELS,   /* text names classes */
    LM_ANYTHING, /* text stays text */
    LM_GROUPS,   /* so do codes such as 007, and words such as True */
    LM_SEGMENTS, /* like LM_GROUPS, but a missing cell is NaN, or among text LM_MISSING_KEY */
    LM_IF_USABLE /* like LM_ANYTHING, but nobody asked for it by name, so nothing in it is an error
                  */
} lm_use;

#define LM_MISSING_KEY "(missing)" /* as lua/lumet/tools/report/text.lua has it */

/* What a script has said that it takes, beyond numbers and labels. */
typedef enum lm_kind {
    LM_UNSAID,
    LM_FREE_TEXT,
    LM_REFERENCES,
    LM_ANY_LISTS,
    LM_ANY_RECORDS
} lm_kind;

typedef struct lm_column {
    char *name;       /* "" if it has none, as for an index */
    lm_use use;       /* set by the caller; `prepare` may find that it is not usable after all */
    lm_kind kind;     /* likewise */
    bool is_selected; /* only while a selection is made */

    /* Set by `prepare`: */
    lumet_dtype dtype;
    lm_shape shape;           /* of the whole column */
    bool is_text;             /* whether it is read as strings */
    bool is_nested;           /* whether it is read as lists or records */
    int64_t row_bytes;        /* of either, on average */
    const char *const *order; /* of text labels, if the file gives them one */
    size_t order_count;
    bool has_names; /* whether it is read as the ids of class names */
    /* Of labels that are numbers in a table: the least, the least from 0 up, and the greatest. */
    double extremes[3];
    bool has_extremes;
    uint64_t key_hash; /* see lm_find_keys */

    /* Set by `read`, until the next: dense rows, or else text, lists or records. */
    void *data;
    lm_nested nested;
} lm_column;

static inline bool lm_is_free_text(const lm_column *column) {
    return column->kind == LM_FREE_TEXT || column->kind == LM_REFERENCES;
}

/* What a first line of 0,1,2... is. pandas heads columns that have no names so. */
typedef enum lm_header { LM_HEADER_UNSAID, LM_HEADER, LM_NO_HEADER } lm_header;

/* What the files of one dataset keep between them. */
typedef struct lm_shared_reading {
    struct lm_duckdb *duckdb;
    const struct json_t **image_ids; /* of COCO's annotations, in order */
    size_t image_count;
} lm_shared_reading;

/* What the caller asks of every file. */
typedef struct lm_reading {
    const char **names; /* of columns that it will look for, which tell a header from a title */
    size_t name_count;
    const char *encoding; /* of text; NULL for UTF-8 */
    lm_header header;
    bool skip_missing;       /* whether a row with a missing cell is listed, and not an error */
    bool skip_missing_items; /* whether the nulls in lists are left out */
    bool pairs_files;        /* whether the rows of different files go side by side */
    bool many_files;   /* whether so many wait their turn that each should hold little memory */
    bool takes_nested; /* whether any column may be lists or records */
    bool keeps_codes;  /* whether spare columns are only shown, so that 007 is text there */
    const char *duckdb_path; /* a place to look for that library; may be NULL */
    lm_shared_reading *shared;
    void (*progress)(const char *what, double share); /* may be NULL */
} lm_reading;

/* Rows by number, ascending. */
typedef struct lm_row_list {
    int64_t *rows;
    size_t count, capacity;
} lm_row_list;

typedef struct lm_reader lm_reader;

typedef struct lm_format {
    /* Works out the types and shapes of the used columns, and adds any class names. */
    bool (*prepare)(lm_reader *reader, lm_classes *classes);
    /* Reads the next rows of each used column. One with no axes is the same each time. */
    bool (*read)(lm_reader *reader, int64_t rows);
    /* Frees what `state` holds. */
    void (*close)(lm_reader *reader);
} lm_format;

struct lm_reader {
    const lm_format *format;
    const lm_reading *reading;
    const char *path; /* as messages show it */
    lm_error *error;
    lm_stream stream;
    bool may_have_header; /* whether its first row could be pandas' header */
    bool stacks_all;      /* whether all its columns make one input, though nobody named them */
    bool keeps_order;     /* whether the columns have an order of their own, as arrays do not */
    uint64_t ids_in_order, ids_in_any_order; /* see lm_may_have_ids */
    lm_column *columns;
    size_t count, capacity;
    lm_column **by_name;    /* made by the first search */
    lm_row_list incomplete; /* set by `prepare`; these rows are read too, as any values */
    void *state;
};

void lm_reader_close(lm_reader *reader);

/* Frees all but the list of columns, once the last row has been used. */
void lm_reader_release(lm_reader *reader);

/* For formats. */
bool lm_reader_start(lm_reader *reader, const lm_format *format, size_t state_size); /* zeroed */
bool lm_reader_add_column(lm_reader *reader, const char *name, size_t length);

/* Whether lists that make no tensor may be read as they are. */
bool lm_may_nest(const lm_reader *reader, const lm_column *column);

#define LM_UNEVEN_LISTS                                                                            \
    "its lists differ in length, from each other or from the first row's; pad them to one shape, " \
    "or have the script take \"lists\" in its inputs"

/* Whether the one value in `nested` is of the column's kind. The messages give no place. */
bool lm_check_kind(const lm_column *column, lm_error *error);
bool lm_refuse_kind(const lm_column *column, const char *found, lm_error *error);

/* Is false, having put the file, `place` and the column before the latest message. */
bool lm_place_fault(const lm_reader *reader, const char *place, const lm_column *column);

/* Whether a name, less any .gz, ends in one of the endings, which have spaces between. */
bool lm_has_ending(const char *path, const char *endings);

/* strcmp, but whole numbers go by value, as do the decimals in q0.25 and q0.5. */
int lm_compare_naturally(const char *a, const char *b);

/* strcmp, but blind to letter case and to whether a space or an underscore joins words. */
int lm_compare_loosely(const char *a, const char *b);

/* The end of a message about text that is not UTF-8. */
#define LM_NAME_THE_ENCODING                                                                       \
    "save the file as UTF-8, or name its encoding, as in --encoding cp1252 for Excel on Windows"

/* realloc that sets the error. On failure the block stays as it was. */
bool lm_resize(lm_error *error, void *block_address, size_t count, size_t size);

/* The same, if `capacity` is short of `needed`, with room to spare. */
static inline bool lm_make_room(lm_error *error, void *block_address, size_t *capacity,
                                size_t needed, size_t size) {
    if (needed <= *capacity)
        return true;
    if (!lm_resize(error, block_address, 2 * needed, size))
        return false;
    *capacity = 2 * needed;
    return true;
}

/* calloc that sets the error. */
bool lm_allocate_zeros(lm_error *error, void *block_address, size_t count, size_t size);

#endif
