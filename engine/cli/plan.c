/* What --by, --baseline, --ci and --worst ask for, as a plan and the inputs that it needs. */
#include "cli/arguments.h"

#include "cli/terminal.h"

#include <string.h>

/* How much of a key names its column: not a cut such as ":month". See evaluation/keys.lua. */
static size_t column_length(const char *key) {
    static const char *const cuts[] = {":year", ":quarter", ":month",  ":week",   ":day",
                                       ":hour", ":weekday", ":edges=", ":width=", ":quantiles="};
    const char *cut = strrchr(key, ':');
    for (size_t i = 0; cut && cut > key && i < LM_LENGTH(cuts); i++)
        if (strncmp(cut, cuts[i], strlen(cuts[i]) + !strchr(cuts[i], '=')) == 0)
            return (size_t)(cut - key);
    return strlen(key);
}

/* Gives the name of an input that has `typed`, which is a column or a file. A file's input is named
 * after the flag, if it `is_only` one. */
static const char *want(lm_arguments *arguments, const char *typed, const char *flag, lm_use use,
                        bool is_only) {
    if (!typed || lm_is_wanted(&arguments->data, typed))
        return typed;
    const char *name = arguments->data.file_count == 0 && is_only ? flag + 2 : typed;
    arguments->wanted[arguments->data.wanted_count++] = (lm_wanted){name, flag, typed, .use = use};
    return name;
}

static bool want_keys(lm_arguments *arguments) {
    lumet_plan *plan = &arguments->plan;
    for (size_t i = 0; i < plan->key_count; i++) {
        const char *key = arguments->keys[i];
        const char *column = arguments->key_columns[i] = strndup(key, column_length(key));
        if (!column)
            return lm_complain("out of memory");
        const bool is_cut = strcmp(column, key) != 0;
        const char *name =
            want(arguments, column, "--by", LM_SEGMENTS, plan->key_count == 1 && !is_cut);
        arguments->keys[i] = is_cut ? key : name;
    }
    plan->keys = arguments->keys;
    if (plan->key_count == 1)
        plan->by = plan->keys[0], plan->key_count = 0;
    return true;
}

/* With --pred new, the column y_pred is not the input of that name. Those two are wanted first. */
static const char *want_baseline(lm_arguments *arguments, const char *typed) {
    static const char *const other_names[] = {"column y_true", "column y_pred"};
    lm_data_request *data = &arguments->data;
    for (size_t i = 0; data->file_count > 0 && i < LM_LENGTH(other_names); i++) {
        const lm_wanted *input = &data->wanted[i];
        if (strcmp(input->name, typed) == 0 && input->columns &&
            strcmp(input->columns, typed) != 0) {
            arguments->wanted[data->wanted_count++] =
                (lm_wanted){other_names[i], "--baseline", typed, .use = LM_LABELS};
            return other_names[i];
        }
    }
    return want(arguments, typed, "--baseline", LM_LABELS, arguments->plan.baseline_count == 1);
}

static void want_baselines(lm_arguments *arguments) {
    lumet_plan *plan = &arguments->plan;
    for (size_t i = 0; i < plan->baseline_count; i++)
        arguments->baselines[i] = want_baseline(arguments, arguments->baselines[i]);
    plan->baselines = arguments->baselines;
    if (plan->baseline_count == 1)
        plan->baseline = plan->baselines[0], plan->baseline_count = 0;
}

bool lm_settle_plan(lm_arguments *arguments) {
    lumet_plan *plan = &arguments->plan;
    if (strcmp(arguments->command, "compare") == 0) {
        if (plan->baseline_count == 0)
            return lm_complain("name the other model's predictions with --baseline");
        plan->ci = plan->ci > 0 ? plan->ci : 0.95;
    }
    if (plan->ci == 0 && (plan->resample || plan->resamples || plan->seed))
        return lm_complain("--resample, --resamples and --seed are for an interval; add --ci 0.95");
    plan->size = plan->key_count || plan->ci > 0 || plan->worst ? sizeof *plan : 0;
    if (plan->size && (arguments->save || arguments->load_count))
        return lm_complain(
            "--by, --ci and --worst need the rows themselves, so they cannot save or load");
    want_baselines(arguments);
    plan->resample = want(arguments, plan->resample, "--resample", LM_GROUPS, true);
    return want_keys(arguments);
}
