/* A column of text, lists or records, built a value at a time. It learns its own form from the
 * values, and refuses one that does not fit. Messages give no place; the reader adds that. */
#ifndef LM_NESTED_H
#define LM_NESTED_H

#include "base/error.h"
#include "lumet.h"

enum { LM_DEEPEST_NESTING = 16, LM_MOST_FIELDS = 1024 };

typedef enum lm_form { LM_NO_FORM, LM_OF_NUMBERS, LM_OF_TEXT, LM_OF_LISTS, LM_OF_RECORDS } lm_form;

extern const char *const lm_form_names[]; /* as in "a list" */

/* Zero is an empty one, with no form yet. */
typedef struct lm_nested {
    char *name; /* of a field; the items of lists have that of the lists */
    lm_form form;
    int depth;
    bool skips_nulls; /* whether readers leave the nulls out of lists; parts inherit it */
    bool is_real;     /* whether the numbers are float64, and not int64 */
    bool has_items;   /* whether any record so far has had a list that is not empty */
    int64_t count;
    int64_t *cells; /* the numbers' bits; or from cells[1], where each text or list ends */
    size_t capacity;
    char *bytes; /* of the texts, each with its NUL */
    size_t bytes_capacity;
    struct lm_nested **parts; /* the items, or the fields */
    size_t part_count;

    const char **texts; /* these three are made by lm_nested_view */
    lumet_input *inputs;
    lumet_nesting nesting;
} lm_nested;

bool lm_nested_add_integer(lm_nested *column, int64_t value, lm_error *error);
bool lm_nested_add_real(lm_nested *column, double value, lm_error *error);
bool lm_nested_add_text(lm_nested *column, const char *text, size_t size, lm_error *error);

bool lm_nested_refuse_null(const lm_nested *column, lm_error *error);

/* Add a list's items to what the first gives, and then call the second. */
lm_nested *lm_nested_items(lm_nested *column, lm_error *error);
bool lm_nested_end_list(lm_nested *column, lm_error *error);

/* Likewise add one value to each field. A record's lists must be of one length. */
lm_nested *lm_nested_field(lm_nested *column, const char *name, lm_error *error);
bool lm_nested_end_record(lm_nested *column, lm_error *error);

/* Adds one of another's values. */
bool lm_nested_add_from(lm_nested *column, const lm_nested *from, int64_t at, lm_error *error);

/* The column as an input with no name. It lasts until the column changes. */
bool lm_nested_view(lm_nested *column, lumet_input *input, lm_error *error);

/* The bytes that its values take. */
int64_t lm_nested_size(const lm_nested *column);

/* Drops the values, and keeps the form. */
void lm_nested_clear(lm_nested *column);
void lm_nested_free(lm_nested *column);

#endif
