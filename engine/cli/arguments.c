#include "cli/arguments.h"

#include "base/threads.h"
#include "cli/terminal.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    POSITIONAL = 1,
    TRUE_FLAG = 256,
    PRED,
    WEIGHT,
    INPUT,
    DATA,
    CLASSES,
    EXACT_TEXT,
    ENCODING,
    HEADER,
    NO_HEADER,
    SKIP_MISSING,
    SKIP_MISSING_ITEMS,
    THREADS,
    JSON,
    TRUSTED,
    TIME_LIMIT,
    MEMORY_LIMIT,
    BATCH, /* from here on, only some commands take them */
    HESSIAN,
    SAVE,
    LOAD,
    BY,
    RESAMPLE,
    BASELINE,
    CI,
    RESAMPLES,
    SEED,
    WORST,
    REQUIRE,
    FAIL_IF_WORSE,
    CSV,
    PLOT,
    REPORT,
    PROFILE,
    EXPLAIN,
    WATCH,
    DEBUG
};

static const struct option flags[] = {
    {"true", required_argument, NULL, TRUE_FLAG},
    {"pred", required_argument, NULL, PRED},
    {"weight", required_argument, NULL, WEIGHT},
    {"input", required_argument, NULL, INPUT},
    {"data", required_argument, NULL, DATA},
    {"classes", required_argument, NULL, CLASSES},
    {"exact-text", no_argument, NULL, EXACT_TEXT},
    {"encoding", required_argument, NULL, ENCODING},
    {"header", no_argument, NULL, HEADER},
    {"no-header", no_argument, NULL, NO_HEADER},
    {"skip-missing", no_argument, NULL, SKIP_MISSING},
    {"skip-missing-items", no_argument, NULL, SKIP_MISSING_ITEMS},
    {"batch", required_argument, NULL, BATCH},
    {"threads", required_argument, NULL, THREADS},
    {"json", no_argument, NULL, JSON},
    {"trusted", no_argument, NULL, TRUSTED},
    {"hessian", no_argument, NULL, HESSIAN},
    {"time-limit", required_argument, NULL, TIME_LIMIT},
    {"memory-limit", required_argument, NULL, MEMORY_LIMIT},
    {"save", required_argument, NULL, SAVE},
    {"load", required_argument, NULL, LOAD},
    {"by", required_argument, NULL, BY},
    {"resample", required_argument, NULL, RESAMPLE},
    {"baseline", required_argument, NULL, BASELINE},
    {"ci", required_argument, NULL, CI},
    {"resamples", required_argument, NULL, RESAMPLES},
    {"seed", required_argument, NULL, SEED},
    {"worst", required_argument, NULL, WORST},
    {"require", required_argument, NULL, REQUIRE},
    {"fail-if-worse", no_argument, NULL, FAIL_IF_WORSE},
    {"csv", no_argument, NULL, CSV},
    {"plot", required_argument, NULL, PLOT},
    {"report", required_argument, NULL, REPORT},
    {"profile", no_argument, NULL, PROFILE},
    {"explain", no_argument, NULL, EXPLAIN},
    {"watch", no_argument, NULL, WATCH},
    {"debug", no_argument, NULL, DEBUG},
    {"expression", required_argument, NULL, 'e'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static bool parse_count(const char *flag, const char *text, int64_t least, int64_t most,
                        int64_t *count) {
    char *end;
    errno = 0;
    *count = strtoll(text, &end, 10);
    return (!errno && *text && !*end && *count >= least && *count <= most) ||
           lm_complain("%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", flag,
                       least, most, text);
}

static bool parse_limit(const char *flag, const char *unit, double *limit) {
    char *end;
    *limit = strtod(optarg, &end);
    return (!*end && *limit > 0 && *limit <= 1e12) ||
           lm_complain("%s takes a number of %s above 0, not '%s'", flag, unit, optarg);
}

static bool parse_level(double *level) {
    char *end;
    *level = strtod(optarg, &end);
    return (!*end && *level > 0 && *level < 1) ||
           lm_complain("--ci takes a level between 0 and 1, as in 0.95, not '%s'", optarg);
}

static bool name_once(const char *flag, const char **name) {
    return *name ? lm_complain("%s is given twice", flag) : (*name = optarg) != NULL;
}

/* Until all is parsed, `columns` holds what was typed, whether that is columns or a file. */
static bool name_input(lm_wanted *wanted, const char *text) {
    if (wanted->columns)
        return lm_complain(
            "%s is given twice; to stack columns, list them with commas or quote a glob",
            wanted->name);
    wanted->columns = text;
    return true;
}

static bool add_input(lm_arguments *arguments, char *text) {
    char *value = strchr(text, '=');
    if (!value || value == text || !value[1])
        return lm_complain("--input takes NAME=FILE, or with --data NAME=COLUMN, not '%s'", text);
    *value++ = '\0';
    size_t index = 0;
    while (index < arguments->data.wanted_count && strcmp(arguments->wanted[index].name, text) != 0)
        index++;
    if (index == arguments->data.wanted_count)
        arguments->wanted[arguments->data.wanted_count++] =
            (lm_wanted){text, "--input", .use = LM_ANYTHING};
    return name_input(&arguments->wanted[index], value);
}

static bool add_data(lm_arguments *arguments, const char *path) {
    lm_error error;
    if (!lm_add_shards(&arguments->files, path, &error))
        return lm_complain("%s", error.message);
    arguments->data.files = (const char *const *)arguments->files.paths;
    arguments->data.file_count = arguments->files.count;
    return true;
}

/* The shell makes several words of `--data part-*.csv`. */
static bool take_word(lm_arguments *arguments, bool follows_data) {
    if (lm_is_named_like_data(optarg))
        return follows_data
                   ? add_data(arguments, optarg)
                   : lm_complain("%s is data, not a metric; write --data %s", optarg, optarg);
    arguments->metrics[arguments->metric_count++] = (lm_metric_argument){optarg, false};
    return true;
}

static bool take_flag(lm_arguments *arguments, int flag, const char *typed) {
    int64_t threads = 0;
    switch (flag) {
    case 'e':
        arguments->metrics[arguments->metric_count++] = (lm_metric_argument){optarg, true};
        return true;
    case TRUE_FLAG:
    case PRED:
    case WEIGHT: return name_input(&arguments->wanted[flag - TRUE_FLAG], optarg);
    case INPUT: return add_input(arguments, optarg);
    case DATA: return add_data(arguments, optarg);
    case CLASSES: arguments->data.classes = optarg; return true;
    case EXACT_TEXT: return arguments->exact_text = true;
    case ENCODING: return name_once("--encoding", &arguments->data.encoding);
    case HEADER: arguments->data.header = LM_HEADER; return true;
    case NO_HEADER: arguments->data.header = LM_NO_HEADER; return true;
    case SKIP_MISSING: return arguments->data.skip_missing = true;
    case SKIP_MISSING_ITEMS: return arguments->data.skip_missing_items = true;
    case BATCH: return parse_count("--batch", optarg, 1, LM_MAX_COUNT, &arguments->batch);
    case THREADS: {
        const bool ok = parse_count("--threads", optarg, 1, LM_MAX_THREADS, &threads);
        arguments->threads = (int)threads;
        return ok;
    }
    case JSON: return arguments->json = true;
    case TRUSTED: return arguments->trusted = true;
    case HESSIAN: return arguments->hessian = true;
    case TIME_LIMIT: return parse_limit("--time-limit", "seconds", &arguments->time_limit);
    case MEMORY_LIMIT: return parse_limit("--memory-limit", "MB", &arguments->memory_limit);
    case SAVE: return name_once("--save", &arguments->save);
    case LOAD: arguments->loads[arguments->load_count++] = optarg; return true;
    case BY: arguments->keys[arguments->plan.key_count++] = optarg; return true;
    case RESAMPLE: return name_once("--resample", &arguments->plan.resample);
    case BASELINE: arguments->baselines[arguments->plan.baseline_count++] = optarg; return true;
    case CI: return parse_level(&arguments->plan.ci);
    case RESAMPLES:
        return parse_count("--resamples", optarg, 2, 1000000, &arguments->plan.resamples);
    case SEED: return parse_count("--seed", optarg, 0, UINT32_MAX, &arguments->plan.seed);
    case WORST: return parse_count("--worst", optarg, 1, 100000, &arguments->plan.worst);
    case REQUIRE: arguments->requirements[arguments->requirement_count++] = optarg; return true;
    case FAIL_IF_WORSE: return arguments->fail_if_worse = true;
    case CSV: return arguments->csv = true;
    case REPORT: return name_once("--report", &arguments->report);
    case PLOT: return name_once("--plot", &arguments->plot);
    case PROFILE: return arguments->profile = true;
    case EXPLAIN: return arguments->explain = true;
    case WATCH: return arguments->watch = true;
    case DEBUG: return arguments->debug = true;
    case 'h': return arguments->help = true;
    case ':':
        return lm_complain("%s needs a value; see lumet %s --help", typed, arguments->command);
    default:
        return lm_complain("there is no flag %s; see lumet %s --help", typed, arguments->command);
    }
}

static bool reads_standard_input(const lm_arguments *arguments) {
    bool reads = false;
    for (size_t i = 0; i < arguments->data.file_count; i++)
        reads |= strcmp(arguments->data.files[i], "-") == 0;
    for (size_t i = 0; i < arguments->data.wanted_count; i++)
        reads |= arguments->wanted[i].file && strcmp(arguments->wanted[i].file, "-") == 0;
    return reads;
}

static bool takes(const char *own_flags, const char *flag) {
    char word[32];
    snprintf(word, sizeof word, " %s ", flag);
    return strstr(own_flags, word);
}

static bool settle_inputs(lm_arguments *arguments) {
    const bool is_repl = strcmp(arguments->command, "repl") == 0;
    bool any = arguments->data.file_count > 0;
    for (size_t i = 0; i < arguments->data.wanted_count; i++) {
        lm_wanted *wanted = &arguments->wanted[i];
        any |= wanted->columns != NULL;
        if (arguments->data.file_count == 0) {
            wanted->file = wanted->columns;
            wanted->columns = NULL;
        } else if (!wanted->columns) {
            wanted->columns = wanted->name;
            wanted->optional = true;
        }
    }
    if ((is_repl || arguments->watch) && reads_standard_input(arguments))
        return lm_complain("the data must be in a file for %s, not on standard input",
                           is_repl ? "a prompt" : "--watch");
    if (is_repl && arguments->metric_count > 0)
        return lm_complain("repl takes no metric; at its prompt, type run(\"%s\")",
                           arguments->metrics->text);
    if (!is_repl && arguments->metric_count == 0)
        return lm_complain("name a metric, as in: lumet %s mse --data predictions.csv",
                           arguments->command);
    arguments->has_data = any;
    return any || is_repl || arguments->load_count > 0 ||
           strcmp(arguments->command, "check") == 0 ||
           lm_complain("there is no data; give --data FILE, or --true FILE and --pred FILE");
}

/* Words that a shell would split or expand are quoted. */
static char *as_typed(int argc, char **argv) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:,=";
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    fputs("lumet", out);
    for (int i = 0; i < argc; i++) {
        const char *quote = argv[i][0] && !argv[i][strspn(argv[i], plain)] ? "" : "'";
        fprintf(out, " %s", quote);
        for (const char *at = argv[i]; *at; at++)
            fprintf(out, *at == '\'' ? "'\\'%c" : "%c", *at);
        fputs(quote, out);
    }
    fclose(out);
    return text;
}

bool lm_parse_arguments(int argc, char **argv, const char *own_flags, lm_arguments *arguments) {
    *arguments = (lm_arguments){
        .command = argv[0],
        .metrics = calloc((size_t)argc, sizeof *arguments->metrics),
        .wanted = calloc((size_t)argc + 3, sizeof *arguments->wanted),
        .loads = calloc((size_t)argc, sizeof *arguments->loads),
        .keys = calloc((size_t)argc, sizeof *arguments->keys),
        .key_columns = calloc((size_t)argc, sizeof *arguments->key_columns),
        .baselines = calloc((size_t)argc, sizeof *arguments->baselines),
        .requirements = calloc((size_t)argc, sizeof *arguments->requirements),
        .typed = as_typed(argc, argv),
    };
    if (!arguments->metrics || !arguments->wanted || !arguments->loads || !arguments->keys ||
        !arguments->key_columns || !arguments->baselines || !arguments->requirements ||
        !arguments->typed)
        return lm_complain("out of memory");
    arguments->wanted[0] = (lm_wanted){"y_true", "--true", .use = LM_LABELS};
    arguments->wanted[1] = (lm_wanted){"y_pred", "--pred", .use = LM_LABELS};
    arguments->wanted[2] = (lm_wanted){"sample_weight", "--weight", .use = LM_NUMBERS};
    arguments->data = (lm_data_request){.wanted = arguments->wanted,
                                        .wanted_count = 3,
                                        .tell = lm_tell,
                                        .progress = lm_show_progress};
    for (int flag, last = 0, index = 0, at = 1;
         (flag = getopt_long(argc, argv, "-:e:h", flags, &index)) != -1; at = optind) {
        flag = flag < BATCH || takes(own_flags, flags[index].name) ? flag : '?';
        if (!(flag == POSITIONAL ? take_word(arguments, last == DATA)
                                 : take_flag(arguments, flag, argv[at])))
            return false;
        last = flag == POSITIONAL ? last : flag;
    }
    for (; optind < argc; optind++) /* after "--" */
        arguments->metrics[arguments->metric_count++] = (lm_metric_argument){argv[optind], false};
    if (arguments->csv && arguments->json)
        return lm_complain("give --csv or --json, not both");
    return arguments->help || (lm_settle_plan(arguments) && settle_inputs(arguments));
}

void lm_free_arguments(lm_arguments *arguments) {
    free(arguments->metrics);
    free(arguments->wanted);
    lm_paths_free(&arguments->files);
    free((void *)arguments->loads);
    for (size_t i = 0; arguments->key_columns && arguments->key_columns[i]; i++)
        free(arguments->key_columns[i]);
    free((void *)arguments->key_columns);
    free((void *)arguments->keys);
    free((void *)arguments->baselines);
    free((void *)arguments->requirements);
    free(arguments->typed);
}
