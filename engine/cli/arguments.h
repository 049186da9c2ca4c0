/* The command line, parsed. */
#ifndef LM_ARGUMENTS_H
#define LM_ARGUMENTS_H

#include "io/dataset/dataset.h"
#include "io/dataset/shards.h"
#include "lumet.h"

enum { LM_EXIT_FAULT = 1, LM_EXIT_USAGE = 2, LM_EXIT_GATE = 3 };

typedef struct lm_metric_argument {
    const char *text;
    bool is_expression;
} lm_metric_argument;

typedef struct lm_arguments {
    const char *command;
    lm_metric_argument *metrics;
    size_t metric_count;
    lm_wanted *wanted; /* y_true, y_pred and sample_weight, then each --input */
    lm_paths files;
    lm_data_request data;
    int64_t batch;                  /* 0 if not given */
    lumet_plan plan;                /* its size is 0 if there is none */
    const char **keys, **baselines; /* the plan's */
    char **key_columns;
    const char *plot, *report, *save, **loads, **requirements;
    size_t load_count, requirement_count;
    char **specs; /* of `lumet test`, up to a NULL */
    char *typed;  /* the whole command, as a shell would take it */
    double time_limit, memory_limit;
    int threads;
    bool has_data;
    bool exact_text, json, csv, fail_if_worse, hessian, trusted, watch, debug, profile, explain,
        help;
} lm_arguments;

/* argv[0] is the command. Gives false after printing what is wrong. Free them in either case. */
bool lm_parse_arguments(int argc, char **argv, const char *own_flags, lm_arguments *arguments);
void lm_free_arguments(lm_arguments *arguments);

/* Part of that: checks the plan, and adds the inputs that it needs. */
bool lm_settle_plan(lm_arguments *arguments);

#endif
