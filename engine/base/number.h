/* Numbers as text. */
#ifndef LM_NUMBER_H
#define LM_NUMBER_H

#include <stdbool.h>

typedef struct lm_number_text {
    char text[40];
} lm_number_text;

/* Few digits that read back as the same float64 (or float32), or "nan", "inf" or "-inf". */
lm_number_text lm_shortest(double value, bool single);

#endif
