#include "base/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

lm_number_text lm_shortest(double value, bool single) {
    lm_number_text out = {"nan"};
    for (int digits = single ? FLT_DIG : DBL_DIG; !isnan(value) && digits <= DBL_DECIMAL_DIG;
         digits++) {
        snprintf(out.text, sizeof out.text, "%.*g", digits, value);
        if (single ? strtof(out.text, NULL) == (float)value : strtod(out.text, NULL) == value)
            break;
    }
    return out;
}
