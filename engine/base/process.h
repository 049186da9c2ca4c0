/* What a host's process could otherwise change: the locale, the floating-point mode, and forks. */
#ifndef LM_PROCESS_H
#define LM_PROCESS_H

#include "base/compiler.h"

#include <fenv.h>
#include <locale.h>

/* A thread's locale and floating-point mode, while lumet has put its own in their place. */
typedef struct lm_modes {
    locale_t locale;
    bool has_arithmetic; /* false if the thread's mode was the standard one already */
    fenv_t arithmetic;
} lm_modes;

/* Gives this thread the C locale, and arithmetic that rounds to nearest, keeps subnormal numbers
 * and never traps. What it had goes in `saved`. */
void lm_use_standard_modes(lm_modes *saved);
void lm_restore_modes(const lm_modes *saved);

/* Whether this thread computes and writes numbers as it would in the standard modes. */
bool lm_numbers_are_standard(void);

/* Never 0. It is greater in a forked child than it was in the parent. */
unsigned lm_fork_generation(void);

#endif
