/* What a gradient costs: beside the loss alone, and as a loop grows. */
#include "bench.h"

#include <math.h>
#include <stdlib.h>

enum { SCRATCH_MEGABYTES = 5 };

typedef struct deriving {
    updating loss;
    lumet_derivative wanted;
    double value;
} deriving;

static void run_derive(void *argument) {
    deriving *work = argument;
    require_ok(work->loss.engine, lumet_loss_derive(work->loss.metric, work->loss.inputs, 2,
                                                    &work->wanted, 1, &work->value));
}

static void compare(const char *title, const char *name, lumet_view y_true, lumet_view y_pred,
                    float *gradient, double first_slope) {
    /* Within this limit, there is no room for a buffer of the input's size. */
    lumet_engine *engine =
        lumet_open(&(lumet_config){sizeof(lumet_config), .memory_limit = SCRATCH_MEGABYTES});
    updating alone = prepare_updates(engine, name, y_true, y_pred, 1);
    deriving both = {prepare_updates(engine, name, y_true, y_pred, 1), {"y_pred", 1, y_pred}};
    both.wanted.into.data = gradient;
    contestant field[] = {{run_updates, &alone}, {run_derive, &both}};
    race(field, 2, 41);
    require_close(title, both.value, result_of(&alone), 1e-12);
    require_close(title, gradient[0], first_slope, 1e-5);
    report(title, field[0].seconds * 1e3, "ms", 0);
    report("  with its gradient, over that, in 5 MB of scratch",
           field[1].seconds / field[0].seconds, "x", 4);
    lumet_close(engine);
}

static void compare_loop_lengths(void *values, float *gradient) {
    static const char script[] = "local Walk = require('lumet').loss()\n"
                                 "function Walk:update(y_true, y_pred)\n"
                                 "  local total = y_true\n"
                                 "  for i = 0, select(2, y_pred:shape()) - 1 do\n"
                                 "    total = total * 0.5 + y_pred:take(i, 1)\n"
                                 "  end\n"
                                 "  return total\n"
                                 "end\n"
                                 "return Walk";
    const int64_t shapes[2][2] = {{256, 3000}, {256, 30000}};
    lumet_engine *engine = lumet_open(NULL);
    deriving loops[2];
    contestant field[2];
    for (int i = 0; i < 2; i++) {
        const lumet_view y_true = {values, LUMET_FLOAT32, 1, shapes[i]},
                         y_pred = {values, LUMET_FLOAT32, 2, shapes[i]};
        loops[i] = (deriving){prepare_updates(engine, script, y_true, y_pred, 1),
                              {"y_pred", 1, {gradient, LUMET_FLOAT32, 2, shapes[i]}}};
        field[i] = (contestant){run_derive, &loops[i]};
    }
    race(field, 2, 5);
    require_close("a loop over columns", gradient[shapes[1][1] - 2], 0.5 / 256, 1e-6);
    report("gradient of a loop over ten times the columns", field[1].seconds / field[0].seconds,
           "x", 20);
    lumet_close(engine);
}

void bench_losses(void) {
    const int64_t count = 8 << 20, shape[] = {8192, 1000};
    float *a = random_floats(count, 1), *b = random_floats(count, 2),
          *gradient = random_floats(count, 3);
    compare("Huber on 8M values", "huber", (lumet_view){a, LUMET_FLOAT32, 1, &count},
            (lumet_view){b, LUMET_FLOAT32, 1, &count}, gradient, (b[0] - a[0]) / (double)count);
    static int64_t labels[8192];
    double total = 0;
    for (int64_t i = 0; i < shape[0]; i++) {
        labels[i] = i % shape[1];
        total += i < shape[1] ? expf(b[i]) : 0;
    }
    compare("cross-entropy on 8192 x 1000", "cross_entropy(from_logits=true)",
            (lumet_view){labels, LUMET_INT64, 1, shape}, (lumet_view){b, LUMET_FLOAT32, 2, shape},
            gradient, (expf(b[0]) / total - 1) / (double)shape[0]);
    compare_loop_lengths(b, gradient);
    free(a);
    free(b);
    free(gradient);
}
