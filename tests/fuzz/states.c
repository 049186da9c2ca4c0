/* State files, with the checksum put right so that what lies behind it is reached. */
#include "fuzz.h"

#include <lumet.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static const char script[] =
    "local lumet = require('lumet')\n"
    "return { update = function(self, y) for _, part in pairs(self) do part:add(y) end end,\n"
    "  result = function(self) for _, part in pairs(self) do part:value(0.5) part:value() end "
    "return 0 end }";

int LLVMFuzzerTestOneInput(const uint8_t *given, size_t size) {
    static lumet_engine *engine;
    static lumet_metric *metrics[4];
    if (!engine) {
        engine =
            lumet_open(&(lumet_config){sizeof(lumet_config), .time_limit = 1, .memory_limit = 500});
        if (lumet_metric_load_source(engine, "accumulators.lua", script, &metrics[0]) ||
            lumet_metric_load_source(engine, "plain.lua", script, &metrics[1]) ||
            lumet_metric_load(engine, "roc_auc", &metrics[2]) ||
            lumet_metric_load(engine, "f1", &metrics[3]))
            abort();
    }
    uint8_t *bytes = size > 4 ? malloc(size) : NULL;
    if (!bytes)
        return 0;
    memcpy(bytes, given, size);
    memcpy(bytes + size - 4, &(uint32_t){(uint32_t)crc32_z(0, bytes, size - 4)}, 4);
    const int64_t rows = 2;
    const lumet_view view = {(double[]){0, 1}, LUMET_FLOAT64, 1, &rows};
    for (lumet_metric **metric = metrics; metric < metrics + 4; metric++) {
        if (lumet_metric_load_bytes(*metric, bytes, size, LUMET_REPLACE) != LUMET_OK)
            continue;
        lumet_metric_load_bytes(*metric, bytes, size, LUMET_MERGE);
        lumet_metric_update(*metric, (lumet_input[]){{"y_true", view}, {"y_pred", view}}, 2);
        lumet_metric_result(*metric, &(const lumet_value *){NULL});
        if (lumet_metric_reset(*metric) != LUMET_OK)
            abort();
    }
    free(bytes);
    return 0;
}
