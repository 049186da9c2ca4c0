/* Results on standard output. */
#ifndef LM_REPORT_H
#define LM_REPORT_H

#include "base/number.h"
#include "lumet.h"

/* Strict JSON with every digit. NaN and the infinities are strings. */
void lm_print_json(const lumet_value *value);
void lm_print_json_text(const char *name);

/* A line for each value of a table, with seven digits, and large arrays cut short. */
void lm_print_table(const lumet_value *table);

/* An element of an integer array as text, or false if the array holds floats. */
bool lm_integer_text(const lumet_view *array, int64_t position, lm_number_text *out);
double lm_real_at(const lumet_view *array, int64_t position);

#endif
