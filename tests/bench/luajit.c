/* An element loop under LuaJIT, beside the same loop in C. */
#include "bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1 << 20 };

typedef struct loop {
    const float *a, *b;
    double total;
} loop;

static void run_loop(void *argument) {
    loop *work = argument;
    double total = 0;
    for (int i = 0; i < COUNT; i++)
        total += fabs((double)work->b[i] - work->a[i]);
    work->total = total;
}

void bench_luajit(const char *folder) {
    char command[8192], line[64];
    snprintf(command, sizeof command, "LUA_CPATH='%s/luajit/?.so' luajit '%s/loop.lua' %d", folder,
             LUMET_BENCH, COUNT);
    FILE *output = popen(command, "r"); /* NOLINT(cert-env33-c): the paths are the build's own */
    if (!output || !fgets(line, sizeof line, output) || pclose(output) != 0)
        exit(2);
    loop work = {random_floats(COUNT, 1), random_floats(COUNT, 2)};
    contestant in_c = {run_loop, &work};
    race(&in_c, 1, 41);
    require_close("the loop in C", work.total / COUNT, 1.0 / 3, 0.01);
    const double seconds = strtod(line, NULL);
    report("a loop over two tensors under LuaJIT, for each element", seconds / COUNT * 1e9, "ns",
           0);
    report("  over the same loop in C", seconds / in_c.seconds, "x", 3);
    free((void *)work.a);
    free((void *)work.b);
}
