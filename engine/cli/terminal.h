/* Writing for people. Text from files and scripts stays text: control characters are spelled out,
 * so that they cannot steer the terminal. */
#ifndef LM_TERMINAL_H
#define LM_TERMINAL_H

#include "base/compiler.h"

#include <stdio.h>

void lm_write_plainly(FILE *out, const char *text);

/* Both write a line to standard error. */
void lm_tell(const char *message);
bool lm_complain(const char *format, ...) LM_PRINTF(1, 2); /* is false */

/* A bar on standard error, if that is a terminal, once the program has run for a while. */
void lm_show_progress(const char *what, double share);
void lm_hide_progress(void);

/* For lumet_config. */
void lm_show_message(void *user, int is_warning, const char *text);

#endif
