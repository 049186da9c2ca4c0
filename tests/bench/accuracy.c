/* The inlined float32 functions, on every float. */
#include "bench.h"

#include "../core/float_error.h"

void bench_accuracy(void) {
    report("exp, worst error", worst_error(LM_OP_exp, exp, 1), "ulp", 1);
    report("log, worst error", worst_error(LM_OP_log, log, 1), "ulp", 1);
    report("log1p, worst error", worst_error(LM_OP_log1p, log1p, 1), "ulp", 1);
}
