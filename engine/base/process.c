#include "base/process.h"

#include <langinfo.h>
#include <pthread.h>

static locale_t c_locale;
static unsigned generation = 1;

static void count_fork(void) {
    generation++;
}

/* On loading, so that no update pays to ask whether this has been done. */
__attribute__((constructor)) static void prepare(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    pthread_atfork(NULL, NULL, count_fork);
}

unsigned lm_fork_generation(void) {
    return generation;
}

/* fegetenv takes a good part of a small update's time, and one register tells enough. */
static bool arithmetic_is_standard(void) {
#if defined(__x86_64__)
    enum { STATUS_FLAGS = 0x3f, NO_TRAPS = 0x1f80 };
    uint32_t mxcsr;
    __asm__ volatile("stmxcsr %0" : "=m"(mxcsr));
    return (mxcsr | STATUS_FLAGS) == (NO_TRAPS | STATUS_FLAGS);
#elif defined(__aarch64__)
    uint64_t fpcr;
    __asm__ volatile("mrs %0, fpcr" : "=r"(fpcr));
    return fpcr == 0;
#else
    return false;
#endif
}

void lm_use_standard_modes(lm_modes *saved) {
    saved->locale = uselocale(c_locale);
    saved->has_arithmetic = !arithmetic_is_standard();
    if (saved->has_arithmetic) {
        fegetenv(&saved->arithmetic);
        fesetenv(FE_DFL_ENV);
    }
}

void lm_restore_modes(const lm_modes *saved) {
    if (saved->has_arithmetic)
        fesetenv(&saved->arithmetic);
    uselocale(saved->locale);
}

bool lm_numbers_are_standard(void) {
    return arithmetic_is_standard() && nl_langinfo(RADIXCHAR)[0] == '.';
}
