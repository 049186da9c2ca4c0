/* The command line on large files, which are written first and removed afterwards. */
#include "bench.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BLOCK = 1 << 18, BLOCKS = 1 << 10, CSV_BLOCKS = 20, PATH = 4096 };

typedef struct command {
    char *words[10];
    char output[PATH];
    double resident_megabytes;
} command;

static void run_command(void *argument) {
    command *call = argument;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, call->output,
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child;
    int status;
    struct rusage usage;
    if (posix_spawn(&child, call->words[0], &actions, NULL, call->words, environ) != 0 ||
        wait4(child, &status, 0, &usage) < 0 || status != 0)
        exit(2);
    posix_spawn_file_actions_destroy(&actions);
    call->resident_megabytes = (double)usage.ru_maxrss * 1024 / 1e6;
}

static FILE *open_or_stop(const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    if (!file) {
        perror(path);
        exit(2);
    }
    return file;
}

static double time_command(command *call, const char *folder, double expected, double tolerance) {
    snprintf(call->output, sizeof call->output, "%s/result.json", folder);
    contestant alone = {run_command, call};
    race(&alone, 1, 3);
    char json[128] = "";
    FILE *file = open_or_stop(call->output, "r");
    const char *colon = fgets(json, sizeof json, file) ? strchr(json, ':') : NULL;
    require_close("lumet run mse", colon ? strtod(colon + 1, NULL) : 0, expected, tolerance);
    fclose(file);
    remove(call->output);
    return alone.seconds;
}

static void write_npy(const char *path, const float *block) {
    FILE *file = open_or_stop(path, "wb");
    fwrite("\x93NUMPY\1\0\x76\0", 1, 10, file);
    fprintf(file, "{'descr': '<f4', 'fortran_order': False, 'shape': (%-63d,)}\n", BLOCK * BLOCKS);
    for (int i = 0; i < BLOCKS; i++)
        fwrite(block, sizeof *block, BLOCK, file);
    fclose(file);
}

static double write_csv(const char *path, const float *a, const float *b, int blocks) {
    FILE *file = open_or_stop(path, "w");
    fputs("y_true,y_pred\n", file);
    for (int i = 0; i < BLOCK * blocks; i++)
        fprintf(file, "%.9g,%.9g\n", a[i % BLOCK], b[i % BLOCK]);
    const double bytes = (double)ftell(file);
    fclose(file);
    return bytes;
}

void bench_files(const char *program, const char *folder) {
    float *a = random_floats(BLOCK, 1), *b = random_floats(BLOCK, 2);
    double mse = 0;
    for (int i = 0; i < BLOCK; i++)
        mse += (double)((b[i] - a[i]) * (b[i] - a[i])) / BLOCK;
    char first[PATH], second[PATH];
    snprintf(first, sizeof first, "%s/bench_first", folder);
    snprintf(second, sizeof second, "%s/bench_second", folder);

    write_npy(first, a);
    write_npy(second, b);
    command arrays = {{(char *)program, "run", "mse", "--json", "--true", first, "--pred", second}};
    report("lumet run mse on two 1 GiB .npy files", time_command(&arrays, folder, mse, 1e-12), "s",
           0);
    report("  peak resident memory", arrays.resident_megabytes, "MB", 100);
    remove(second);

    const double bytes = write_csv(first, a, b, CSV_BLOCKS);
    command table = {{(char *)program, "run", "mse", "--json", "--data", first}};
    const double seconds = time_command(&table, folder, mse, 1e-7),
                 megabytes = table.resident_megabytes;
    report("lumet run mse on a CSV file of 5M rows", bytes / 1e6 / seconds, "MB/s", 0);
    report("  time for each 150 MB", seconds * 150e6 / bytes, "s", 1);
    report("  peak resident memory", megabytes, "MB", 0);

    write_csv(first, a, b, CSV_BLOCKS / 10);
    report("  time, against a tenth of the rows", seconds / time_command(&table, folder, mse, 1e-7),
           "x", 12);
    report("  memory, against a tenth of the rows", megabytes / table.resident_megabytes, "x", 1.1);
    FILE *small = open_or_stop(first, "w");
    fputs("y_true,y_pred\n1,2\n3,6\n", small);
    fclose(small);
    report("lumet run mse on a small file, start to result",
           time_command(&table, folder, 5, 0) * 1e3, "ms", 20);
    remove(first);
    free(a);
    free(b);
}
