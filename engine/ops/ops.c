#include "ops/ops.h"

/* HAS_RULE(NONE) is 0, and anything else gives 1. */
#define NONE ~, 0
#define SECOND(first, second, ...) second
#define HAS_RULE(...) SECOND(__VA_ARGS__, 1, ~)

enum { FIRST = 1, BOTH = 3 };

const lm_op_info lm_ops[LM_OP_COUNT] = {
#define OP(name, arity, kind, value, gradient_a, gradient_b)                                       \
    [LM_OP_##                                                                                      \
        name] = {#name, arity, LM_KIND_##kind, HAS_RULE(gradient_a) + 2 * HAS_RULE(gradient_b)},
#include "ops/ops.def"
    [LM_OP_VALUE] = {"value", 0, LM_KIND_BLOCK, 0},
    [LM_OP_IOTA] = {"arange", 0, LM_KIND_BLOCK, 0},
    [LM_OP_CAST] = {"astype", 1, LM_KIND_BLOCK, FIRST},
    [LM_OP_RESHAPE] = {"reshape", 1, LM_KIND_BLOCK, FIRST},
    [LM_OP_WINDOW] = {"slice", 1, LM_KIND_BLOCK, FIRST},
    [LM_OP_ADD_WINDOW] = {"pad", 2, LM_KIND_BLOCK, BOTH},
    [LM_OP_SUM] = {"sum", 1, LM_KIND_BLOCK, FIRST},
    [LM_OP_PROD] = {"prod", 1, LM_KIND_BLOCK, FIRST},
    [LM_OP_MIN] = {"min", 1, LM_KIND_BLOCK, FIRST},
    [LM_OP_MAX] = {"max", 1, LM_KIND_BLOCK, FIRST},
    [LM_OP_COUNT_WHERE] = {"sum", 2, LM_KIND_BLOCK, 0},
    [LM_OP_HISTOGRAM] = {"counts", 3, LM_KIND_BLOCK, 0},
    [LM_OP_MOMENTS] = {"moments", 3, LM_KIND_BLOCK, 0},
    [LM_OP_LOGSUMEXP] = {"logsumexp", 1, LM_KIND_BLOCK, FIRST},
    [LM_OP_ARGMIN] = {"argmin", 1, LM_KIND_BLOCK, 0},
    [LM_OP_ARGMAX] = {"argmax", 1, LM_KIND_BLOCK, 0},
    [LM_OP_CUMSUM] = {"cumsum", 1, LM_KIND_BLOCK, FIRST},
    [LM_OP_LOGCUMSUMEXP] = {"logcumsumexp", 1, LM_KIND_BLOCK, FIRST},
    [LM_OP_ARGCUMMAX] = {"cummax", 1, LM_KIND_BLOCK, 0},
    [LM_OP_RECUR] = {"recurrence", 2, LM_KIND_BLOCK, BOTH},
    [LM_OP_SORT] = {"sort", 1, LM_KIND_BLOCK, 0},
    [LM_OP_ARGSORT] = {"argsort", 1, LM_KIND_BLOCK, 0},
    [LM_OP_RANK] = {"rank", 1, LM_KIND_BLOCK, 0},
    [LM_OP_SEARCH] = {"searchsorted", 2, LM_KIND_BLOCK, 0},
    [LM_OP_TAKE] = {"take", 2, LM_KIND_BLOCK, FIRST},
    [LM_OP_ADD_TAKEN] = {"segment_sum", 3, LM_KIND_BLOCK, BOTH},
    [LM_OP_GATHER] = {"take_along_axis", 2, LM_KIND_BLOCK, FIRST},
    [LM_OP_ADD_GATHERED] = {"scatter", 3, LM_KIND_BLOCK, BOTH},
    [LM_OP_DIFFERENCE] = {"subtract", 2, LM_KIND_BLOCK, BOTH},
    [LM_OP_REMAINDER] = {"mod", 2, LM_KIND_BLOCK, BOTH},
    [LM_OP_MATMUL] = {"matmul", 2, LM_KIND_BLOCK, BOTH},
    [LM_OP_CORRELATE] = {"correlate", 2, LM_KIND_BLOCK, BOTH},
    [LM_OP_EIGH] = {"eigh", 1, LM_KIND_BLOCK, FIRST},
    [LM_OP_SOLVE] = {"solve", 2, LM_KIND_BLOCK, BOTH},
    [LM_OP_CHOLESKY] = {"cholesky", 1, LM_KIND_BLOCK, FIRST},
};
