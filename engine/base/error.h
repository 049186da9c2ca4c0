/* The core never raises: it returns NULL or false and leaves the reason here. */
#ifndef LM_ERROR_H
#define LM_ERROR_H

#include "base/compiler.h"
#include "lumet_types.h"

typedef struct lm_error {
    lumet_status status;
    bool placed; /* whether the message already starts with a script's line */
    char message[1024];
} lm_error;

void lm_set_error(lm_error *error, lumet_status status, const char *format, ...) LM_PRINTF(3, 4);

/* Records a failure and is false, for `return LM_FAIL(...)`. */
#define LM_FAIL(error, ...) (lm_set_error(error, __VA_ARGS__), false)

#endif
