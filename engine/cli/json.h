/* Results on standard output, as JSON. */
#ifndef LM_JSON_H
#define LM_JSON_H

#include "lumet.h"

/* Strict JSON with every digit. NaN and the infinities are strings. */
void lm_print_json(const lumet_value *value);
void lm_print_json_text(const char *name);

#endif
