/* The files of lua/ and the stock scripts, which the build writes into sources.c. */
#ifndef LM_SOURCES_H
#define LM_SOURCES_H

#include <stddef.h>

typedef struct lm_source {
    const char *name;
    const unsigned char *text;
    size_t length;
} lm_source;
extern const lm_source lm_library_sources[], lm_stock_sources[];

#endif
