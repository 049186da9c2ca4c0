/* Compiler attributes and the smallest helpers. */
#ifndef LM_COMPILER_H
#define LM_COMPILER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LM_UNUSED __attribute__((unused))
#define LM_INLINE static inline __attribute__((always_inline))
#define LM_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define LM_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

static inline int64_t lm_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}
static inline int64_t lm_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}
static inline int64_t lm_divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t lm_gcd(int64_t a, int64_t b) {
    while (b != 0 && a != b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* The compiler moves no load or store across this. */
LM_INLINE void lm_keep_order(void) {
    __asm__ volatile("" ::: "memory");
}

/* The address need not be valid. */
LM_INLINE void lm_prefetch(uintptr_t address) {
    __builtin_prefetch((const void *)address); /* NOLINT(performance-no-int-to-ptr) */
}

typedef enum lm_cache { LM_FIRST_CACHE, LM_SECOND_CACHE } lm_cache;

LM_INLINE void lm_prefetch_to(lm_cache cache, uintptr_t address) {
    if (cache == LM_FIRST_CACHE)
        lm_prefetch(address);
    else
        __builtin_prefetch((const void *)address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

#endif
