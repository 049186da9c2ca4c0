/* A chain is several elementwise operations, with their sums and counts, run as one loop. A strip
 * of a few vectors stays in the processor's registers while each link works on it and jumps to the
 * next. The bits are those that one kernel after another would give. */
#ifndef LM_CHAIN_H
#define LM_CHAIN_H

#include "ops/ops.h"

enum {
    LM_MOST_CHAINED = 40,                    /* operations */
    LM_MOST_LINKS = 3 * LM_MOST_CHAINED + 4, /* a load and a store for each; fetches; the end */
    LM_MOST_PLACES = 4 * LM_MOST_CHAINED,
    LM_WIDEST_STRIP = 512 /* bytes */
};

/* Memory that links read or write. */
typedef enum lm_place_kind {
    LM_PLACE_INPUT,
    LM_PLACE_OUTPUT,
    LM_PLACE_UNIFORM, /* one value that stands for all */
    LM_PLACE_SPARE,   /* a strip that a later link wants */
    LM_PLACE_SUM,     /* these two add to a float64 */
    LM_PLACE_COUNT
} lm_place_kind;

typedef void lm_link_code(void); /* its true type depends on the instruction set */

typedef struct lm_link {
    lm_link_code *code;
    uint8_t places[2]; /* of the operands that are not held, in order; then of a total */
} lm_link;

typedef struct lm_links {
    int count, place_count;
    bool streams;          /* whether any link does */
    bool spreads_fetching; /* whether links do all of a strip's fetches but the first */
    lm_cache cache;        /* to fetch to, if they do not */
    uint8_t place_kinds[LM_MOST_PLACES];
    lm_link items[LM_MOST_LINKS];
} lm_links;

enum { LM_NONE_UNIFORM = 2 };

typedef struct lm_chain_kernels {
    /* `data` has the memory of each place that is not spare, and `room` LM_WIDEST_STRIP bytes for
     * each place. The steps of `ahead` are for each LM_BYTES_PER_FETCH of one input. */
    void (*run)(const lm_links *links, int64_t count, void *const *data, char *room,
                lm_ahead *ahead);
    lm_link_code *load, *store, *sum, *end;
    lm_link_code *fetch;
    int fetches;          /* that a strip needs */
    lm_link_code *stream; /* a store that goes past the caches */
    /* By which operand is held, and which of the link's places is uniform. */
    lm_link_code *map[LM_MAP_COUNT][3][3];
    lm_link_code *count[LM_MAP_COUNT]; /* of a test, with its first operand held */
} lm_chain_kernels;

#endif
