/* JSON's lists and objects as the values of a nested column, by way of a table's spool. */
#ifndef LM_JSON_VALUES_H
#define LM_JSON_VALUES_H

#include "io/text/table.h"

#include <jansson.h>

/* Two code points that Unicode keeps for programs' own use. One starts a number that the reader put
 * in quotes, and the other stands for an escape that is no character. */
#define LM_BARE "\xef\xbf\xbe"
#define LM_BAD_ESCAPE "\xef\xbf\xbf"

static inline bool lm_is_bare_number(const json_t *string) {
    return strncmp(json_string_value(string), LM_BARE, strlen(LM_BARE)) == 0;
}

/* Whether it holds an object, or a list with text in it, and so cannot be part of a tensor. */
bool lm_must_nest(const json_t *value);

/* Checks a row's value against those before it, and spools it. */
bool lm_add_json_value(lm_table *table, lm_column_types *seen, const json_t *value);

#endif
