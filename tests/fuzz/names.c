/* Metrics' names and options. What is described must load again, and be described the same. */
#include "fuzz.h"

#include <lumet.h>
#include <stdlib.h>
#include <string.h>

static const char script[] = "local any = require('lumet').optional\n"
                             "return {options = {a = any, b = any, k = 1, on = false, word = ''},\n"
                             "        update = function(_, y) return y end}";

/* Searching the catalogue for a near miss is slow, so only these prefixes go there. */
static int asks_for_stock(const char *text) {
    static const char *const starts[] = {"stock f1(", "stock cross_entropy(",
                                         "stock top=top_k_accuracy(", "stock MeanSquaredError"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (strncmp(text, starts[i], strlen(starts[i])) == 0)
            return !strchr(text, '/');
    return 0;
}

static char *described(lumet_engine *engine, const char *name, int is_stock) {
    lumet_metric *metric;
    const lumet_description *about;
    if ((is_stock ? lumet_metric_load(engine, name, &metric)
                  : lumet_metric_load_source(engine, name, script, &metric)) != LUMET_OK)
        return NULL;
    char *found = lumet_metric_describe(metric, &about) == LUMET_OK ? strdup(about->name) : NULL;
    lumet_metric_free(metric);
    if (!found)
        abort();
    return found;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static lumet_engine *engine;
    engine =
        engine ? engine : lumet_open(&(lumet_config){sizeof(lumet_config), .memory_limit = 500});
    char *text = strndup((const char *)bytes, size);
    const int is_stock = text && asks_for_stock(text);
    char *first = text ? described(engine, is_stock ? text + 6 : text, is_stock) : NULL;
    char *second = first ? described(engine, first, is_stock) : NULL;
    if (first && (!second || strcmp(first, second) != 0))
        abort();
    /* -1 keeps a slow miss out of the corpus, where it would breed more. */
    const int verdict = is_stock && !first ? -1 : 0;
    free(text);
    free(first);
    free(second);
    return verdict;
}
