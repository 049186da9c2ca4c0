/* Reading one value of an Arrow array. Messages give no place; the reader adds that. */
#ifndef LM_ARROW_VALUES_H
#define LM_ARROW_VALUES_H

#include "io/arrow/abi.h"
#include "io/nested.h"

typedef enum lm_arrow_layout {
    LM_ARROW_UNKNOWN,
    LM_ARROW_NULL,
    LM_ARROW_NUMBER,
    LM_ARROW_BIT,
    LM_ARROW_DECIMAL,
    LM_ARROW_DURATION,
    LM_ARROW_DATE, /* from here to the lists, values are read as text */
    LM_ARROW_TIMESTAMP,
    LM_ARROW_TEXT,
    LM_ARROW_TEXT_VIEW,
    LM_ARROW_LIST,
    LM_ARROW_FIXED_LIST,
    LM_ARROW_STRUCT,
    LM_ARROW_DICTIONARY
} lm_arrow_layout;

typedef struct lm_arrow_type {
    const lm_arrow_schema *schema;
    lm_arrow_layout layout;
    lumet_dtype dtype;           /* of the values, offsets or indices */
    int64_t size;                /* of a fixed list, or in bytes of a decimal */
    double unit;                 /* how many of the stored values make a second, a day, or 1 */
    struct lm_arrow_type *parts; /* the children, or a dictionary's values */
    int64_t part_count;
} lm_arrow_type;

/* Free it even after a failure. */
bool lm_arrow_read_type(const lm_arrow_schema *schema, lm_arrow_type *type, lm_error *error);
void lm_arrow_free_type(lm_arrow_type *type);

/* That of a dictionary's values, or else the type itself. */
static inline const lm_arrow_type *lm_arrow_value_type(const lm_arrow_type *type) {
    return type->layout == LM_ARROW_DICTIONARY ? lm_arrow_value_type(type->parts) : type;
}

static inline bool lm_arrow_is_text(const lm_arrow_type *type) {
    return type->layout >= LM_ARROW_DATE && type->layout < LM_ARROW_LIST;
}

/* A value, found through any dictionary. `at` has the array's offset in it. */
typedef struct lm_arrow_value {
    const lm_arrow_type *type; /* NULL for a null */
    const lm_arrow_array *array;
    int64_t at;
} lm_arrow_value;

lm_arrow_value lm_arrow_find(const lm_arrow_type *type, const lm_arrow_array *array, int64_t row);

/* Whether it, or anything in it, is null; with `skips_items`, but for the items of lists. */
bool lm_arrow_has_null(lm_arrow_value value, bool skips_items);

/* Of a list: the first of its items in the child array, and in `count` how many. */
int64_t lm_arrow_items(lm_arrow_value list, int64_t *count);

/* The dtype that lm_arrow_copy_numbers writes. */
lumet_dtype lm_arrow_dtype(const lm_arrow_type *type);

/* False if one is null; it is then written as NaN or 0. */
bool lm_arrow_copy_numbers(const lm_arrow_type *type, const lm_arrow_array *array, int64_t first,
                           int64_t count, void *into);

double lm_arrow_real(lm_arrow_value number);

bool lm_arrow_append(lm_nested *column, lm_arrow_value value, lm_error *error);

#endif
