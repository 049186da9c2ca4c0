/* Metrics' names and options. What is described must load again, and be described the same. */
#include "fuzz.h"

#include <lumet.h>
#include <stdlib.h>
#include <string.h>

static char *described(lumet_engine *engine, const char *name) {
    lumet_metric *metric;
    const lumet_description *about;
    if (lumet_metric_load(engine, name, &metric) != LUMET_OK)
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
    char *name = strndup((const char *)bytes, size);
    char *first = name && !strchr(name, '/') ? described(engine, name) : NULL; /* no other folder */
    char *second = first ? described(engine, first) : NULL;
    if (first && (!second || strcmp(first, second) != 0))
        abort();
    free(name);
    free(first);
    free(second);
    return 0;
}
