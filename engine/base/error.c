#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void lm_set_error(lm_error *error, lumet_status status, const char *format, ...) {
    char message[sizeof error->message]; /* an argument may be the message being replaced */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(error->message, message, strlen(message) + 1);
    error->status = status;
    error->placed = false;
}
