/* cmocka, after the headers that it needs first, and seeded numbers. */
#ifndef TESTING_H
#define TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* The next seeded number from 0 up to `limit`. */
static inline int below(uint64_t *state, int limit) {
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return (int)((*state >> 33) % (uint64_t)limit);
}

#endif
