/* lumet's C interface: load Lua metrics, feed them batches, and read their results.
 *
 * No call exits, prints or jumps out of its caller. One that fails returns a status, and
 * lumet_last_error() then says what went wrong. Any call that returns a status may give
 * LUMET_ENOMEM, and any that runs a hook may give LUMET_ESCRIPT, LUMET_ESHAPE, LUMET_EVALUE,
 * LUMET_ETIME or LUMET_EINTERRUPTED. A call that fails changes no metric, and sets the pointers
 * that it would have given to NULL.
 *
 * Arguments are borrowed until the call returns, and are not NULL unless it says so. Text is
 * UTF-8. An engine and all that belongs to it may be used from any thread, one at a time, but not
 * from its own callbacks. Separate engines may run at once, and a forked child may go on with any
 * that was idle; one that was not is LUMET_EUSAGE. The caller's locale and floating-point mode
 * change nothing, and are in force only in its callbacks.
 *
 * Structs grow without breaking callers: lumet_config has its size, those that come in arrays have
 * `reserved` room that callers leave zero, and lumet allocates the rest. */
#ifndef LUMET_H
#define LUMET_H

#include "lumet_types.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LUMET_API __attribute__((visibility("default")))

typedef struct lumet_engine lumet_engine;
typedef struct lumet_metric lumet_metric;

/* Zero is the default of every field. */
typedef struct lumet_config {
    size_t size; /* sizeof(lumet_config), so that fields can be added */
    int threads; /* by default LUMET_THREADS, or else the processors within the CPU quota */
    int trusted; /* whether scripts may use io, os and any module */
    /* Gets warnings, and what scripts print, with no line ending. By default they are dropped. */
    void (*on_message)(void *user, int is_warning, const char *text);
    void *user;
    double time_limit;   /* in seconds, for each call of a hook */
    double memory_limit; /* in MB, for Lua and tensors together, while a hook runs */
    /* Asked about every 10 ms while a hook runs, on the caller's thread. Anything but 0 fails the
     * call with LUMET_EINTERRUPTED. This or a time limit slows loops of plain Lua by up to half. */
    int (*should_stop)(void *user);
} lumet_config;

LUMET_API const char *lumet_version(void);

/* `config` may be NULL. Gives NULL if there is not enough memory, if a limit is negative, or if the
 * process runs another Lua whose functions would be called in place of 5.4's. */
LUMET_API lumet_engine *lumet_open(const lumet_config *config);

/* Also frees the engine's metrics. Takes NULL. */
LUMET_API void lumet_close(lumet_engine *engine);

/* The message of the last call that failed. It lasts until the engine is next used. Given NULL,
 * it says why lumet_open can have failed. */
LUMET_API const char *lumet_last_error(const lumet_engine *engine);

/* Such as "avx2". The text, like the version's, is static. */
LUMET_API const char *lumet_instruction_set(const lumet_engine *engine);
LUMET_API int lumet_threads(const lumet_engine *engine);

/* Opens the Lua module in the host's own Lua 5.4, which has the standard libraries. This is a
 * lua_CFunction, as in luaL_requiref(L, "lumet", lumet_open_module, 0), and unlike the other calls
 * it raises Lua's errors. It needs no engine. */
struct lua_State;
LUMET_API int lumet_open_module(struct lua_State *L);

/* Loads a stock metric or a script, named as in "label=my/script.lua(option=2)". Fails with
 * LUMET_EUSAGE for an unknown name or option, LUMET_EFILE or LUMET_ESCRIPT. */
LUMET_API lumet_status lumet_metric_load(lumet_engine *engine, const char *name,
                                         lumet_metric **metric);

/* The same for a script in memory. `name` is for messages, and may have a label and options. */
LUMET_API lumet_status lumet_metric_load_source(lumet_engine *engine, const char *name,
                                                const char *source, lumet_metric **metric);

/* An option's value is the first of these that is not zero: `text`, `texts`, `array`, `number`. */
typedef struct lumet_option {
    const char *name;
    double number;
    int is_boolean; /* whether `number` stands for false (0) or true */
    const char *text;
    const char *const *texts; /* a list, such as the classes */
    size_t text_count;
    lumet_view array; /* with rank 0, one number of any dtype, such as a 64-bit id */
    void *reserved[2];
} lumet_option;

/* Either of those, as `source` is NULL or not, with options that override any in the name. They are
 * copied, and do not show in the label. Two with one name are LUMET_EUSAGE. */
LUMET_API lumet_status lumet_metric_load_with(lumet_engine *engine, const char *name,
                                              const char *source, const lumet_option *options,
                                              size_t count, lumet_metric **metric);

/* Like lumet_metric_load, for the mean of an expression in y_true, y_pred and extra, perhaps after
 * "label=". */
LUMET_API lumet_status lumet_metric_load_expression(lumet_engine *engine, const char *expression,
                                                    lumet_metric **metric);

/* The same, as a loss. */
LUMET_API lumet_status lumet_loss_load_expression(lumet_engine *engine, const char *expression,
                                                  lumet_metric **loss);

/* Makes one metric that updates all of `members` in one pass, and has their results by label. It
 * shares their state, and they may be freed before it. Equal labels are LUMET_EUSAGE. */
LUMET_API lumet_status lumet_metric_collect(lumet_engine *engine, lumet_metric *const *members,
                                            size_t count, lumet_metric **collection);

/* Takes NULL. */
LUMET_API void lumet_metric_free(lumet_metric *metric);

/* Swaps in an edited script: `source`, or with NULL the metric's file as it is now. If that fails
 * to load, the old script goes on. The state carries over if the new script accepts it; otherwise
 * the metric is reset, with a warning. `kept`, if not NULL, is told which. Collections that hold
 * the metric get the new script too. A collection itself is LUMET_EUSAGE. */
LUMET_API lumet_status lumet_metric_reload(lumet_metric *metric, const char *source, int *kept);

/* For a collection, the numbers hold if they do for any member, and the texts are NULL. */
typedef struct lumet_description {
    const char *label;
    /* With these two, lumet_metric_load_source makes the same metric with no files at hand: the
     * source holds those that it requires. For a stock metric it is NULL, and the name is enough.
     */
    const char *name, *source;
    const char *better; /* "higher", "lower" or NULL */
    int is_loss, batch_dependent;
    int reads_extra; /* if not, other inputs need not be gathered */
    int64_t rows;    /* seen since the last reset */
    int has_state;   /* whether the script keeps anything in `self` */
    /* Each input that the script declares, followed by its kind, such as "labels" or "text". */
    const char *const *inputs;
    size_t input_count;
    /* If the labels have names, those, in the order of results by class. */
    const char *const *classes;
    size_t class_count;
    int classes_are_numbers;
} lumet_description;

/* The metric owns the description, in place of its last result. */
LUMET_API lumet_status lumet_metric_describe(lumet_metric *metric,
                                             const lumet_description **description);

/* Whether any of the metric's scripts may read an extra input. */
LUMET_API lumet_status lumet_metric_reads(lumet_metric *metric, const char *name, int *reads);

/* Sets what scripts see as `self.training`. It is true at first, and is not saved. */
LUMET_API lumet_status lumet_metric_set_training(lumet_metric *metric, int training);

/* What a host may know about an input. Zero is the default of every field. */
typedef struct lumet_traits {
    size_t size;  /* sizeof(lumet_traits) */
    int is_spare; /* for an extra input: it is no error if no script reads it */
    /* For labels that are text, all the classes in their order. For scores, the name of each
     * column, by which scores are matched to classes. */
    const char *const *names;
    size_t name_count;
    int is_sorted; /* whether those columns are in alphabetical order, and came in another */
} lumet_traits;

/* The parts of a column of lists or of records. Each may have parts of its own, 16 deep. */
typedef struct lumet_nesting {
    /* For lists: row i is the items from offsets[i] up to offsets[i + 1], and offsets[0] is 0. NULL
     * for records. */
    const int64_t *offsets;
    const struct lumet_input *parts; /* the items of all the lists, or each field by its name */
    size_t part_count;
} lumet_nesting;

/* "y_true", "y_pred" and "sample_weight" are the hook's arguments; other names go in `extra`. */
typedef struct lumet_input {
    const char *name;
    lumet_view view;
    const char *const *texts;     /* view.shape[0] strings in place of the data */
    const lumet_traits *traits;   /* may be NULL */
    const lumet_nesting *nesting; /* view.shape[0] lists or records in place of the data */
} lumet_input;

/* Views a DLPack tensor with no copy, for as long as that lasts. `tensor` is a DLTensor, such as
 * &managed->dl_tensor. One on a device, or of a type that lumet lacks, is LUMET_EUSAGE. */
LUMET_API lumet_status lumet_view_from_dlpack(lumet_engine *engine, const void *tensor,
                                              lumet_view *view);

/* Shows the metric labels that are to come, and counts nothing. y_true and y_pred may be any of
 * their values, and differ in length. Parts that preview the same labels number them alike. */
LUMET_API lumet_status lumet_metric_preview(lumet_metric *metric, const lumet_input *inputs,
                                            size_t count);

/* Adds one batch. The inputs are borrowed until the call returns: whatever the script keeps is
 * computed or copied by then. After a failure the state is as it was. */
LUMET_API lumet_status lumet_metric_update(lumet_metric *metric, const lumet_input *inputs,
                                           size_t count);

/* An array, a text, or a table of values. lumet_value_numbers reads an array of any dtype. */
typedef struct lumet_value {
    const char *name; /* within its table; NULL at the top, and for the items of a list */
    lumet_view array; /* dense, and int64, uint64, float32 or float64; rank 0 is a number */
    int is_table;
    const struct lumet_value *fields;
    size_t field_count;
    const char *text; /* in place of the array, for an evaluation's verdict and rows */
    void *reserved[2];
} lumet_value;

/* The metric owns the result, which lasts until the next one is read from it or it is freed. */
LUMET_API lumet_status lumet_metric_result(lumet_metric *metric, const lumet_value **result);

/* The same for a progress bar: it does not refuse rows that are unclear until more have come, as
 * token ids are while they have only been 0 and 1. */
LUMET_API lumet_status lumet_metric_result_so_far(lumet_metric *metric, const lumet_value **result);

/* The part of a result at a path of names and dots, such as "macro.f1". Items with no name go by
 * position, from 0, and NULL or "" is the value itself. A name may hold dots, and one that is the
 * whole path wins. Gives NULL if the path leads to no part or to two, or if `value` is NULL. */
LUMET_API const lumet_value *lumet_value_find(const lumet_value *value, const char *path);

/* Gives how many numbers an array has, and writes the first `room` of them in C order. Integers
 * past 2^53 are rounded. A table, a text and NULL have none. */
LUMET_API size_t lumet_value_numbers(const lumet_value *value, double *numbers, size_t room);

/* Works out the result, and gives the one number at a path in it. If anything else is there, that
 * is LUMET_EUSAGE, and the message says what. After a failure the number is NaN. */
LUMET_API lumet_status lumet_metric_result_number(lumet_metric *metric, const char *path,
                                                  double *number);

/* The result as strict JSON with every digit, in which "NaN", "Infinity" and "-Infinity" are
 * strings. The metric owns the text, in place of its last result. */
LUMET_API lumet_status lumet_metric_result_json(lumet_metric *metric, const char **json);

/* What a host function gives back. It lasts until that returns. */
typedef struct lumet_reply lumet_reply;

/* The arguments are laid out as results are, with booleans as 0 and 1. They are read-only, and last
 * until it returns. It runs on the thread that called the engine, and no limit can interrupt it. */
typedef void lumet_function(void *user, const lumet_value *arguments, size_t count,
                            lumet_reply *reply);

/* Lets all the engine's scripts, trusted or not, call require("lumet.host").NAME(...). It replaces
 * any function of that name. No gradient passes through it, and a script that calls it in `update`
 * does not lower. A hook may be run more than once for a batch, and so may the function. */
LUMET_API lumet_status lumet_define_function(lumet_engine *engine, const char *name,
                                             lumet_function *function, void *user);

/* These copy what they are given. The last reply counts, unless one has failed; with none, the
 * script gets nil. lumet_reply_error raises an error at the script's line, with LUMET_ESCRIPT. */
LUMET_API void lumet_reply_number(lumet_reply *reply, double number);
LUMET_API void lumet_reply_array(lumet_reply *reply, const lumet_view *array);
LUMET_API void lumet_reply_text(lumet_reply *reply, const char *text);
LUMET_API void lumet_reply_error(lumet_reply *reply, const char *message);

/* Calls the reset hook on an empty state. */
LUMET_API lumet_status lumet_metric_reset(lumet_metric *metric);

/* Makes a metric with the same script, options and state, which then goes its own way. */
LUMET_API lumet_status lumet_metric_copy(lumet_metric *metric, lumet_metric **copy);

/* Adds all that `other`, of the same engine, has counted. This and the loads below do all or
 * nothing. They fail with LUMET_EFILE for another metric or other options, or a damaged state. */
LUMET_API lumet_status lumet_metric_merge(lumet_metric *metric, const lumet_metric *other);

typedef enum lumet_load_mode { LUMET_REPLACE, LUMET_MERGE } lumet_load_mode;

/* A failure or a kill leaves any old file as it was. */
LUMET_API lumet_status lumet_metric_save_state(lumet_metric *metric, const char *path);
LUMET_API lumet_status lumet_metric_load_state(lumet_metric *metric, const char *path,
                                               lumet_load_mode mode);

/* The same in memory. The metric owns the bytes that it gives, in place of its last result. */
LUMET_API lumet_status lumet_metric_save_bytes(lumet_metric *metric, const void **bytes,
                                               size_t *size);
LUMET_API lumet_status lumet_metric_load_bytes(lumet_metric *metric, const void *bytes, size_t size,
                                               lumet_load_mode mode);

/* Says what text the class ids stand for, as the option `classes` does, but until the next reset.
 * It is saved with the state, and parts that were numbered differently are refused. */
LUMET_API lumet_status lumet_metric_name_classes(lumet_metric *metric, const char *const *names,
                                                 size_t count);

/* The texts name inputs. Zero is the default of every field. */
typedef struct lumet_plan {
    size_t size;          /* sizeof(lumet_plan) */
    const char *by;       /* each row's group: results become { all, by, rows } */
    double ci;            /* a level such as 0.95: results become { value, low, high } */
    const char *baseline; /* a second y_pred: { model, baseline, difference, low, high, verdict } */
    const char *resample; /* groups to draw whole; by default rows are drawn */
    int64_t resamples;    /* by default 1000 */
    int64_t seed;
    /* In place of `by`, keys such as "region" and "date:month": `by` and `rows` get a level for
     * each, and results a list of `keys`. */
    const char *const *keys;
    size_t key_count;
    /* In place of `baseline`: results become { model, baselines }, with a comparison for each. */
    const char *const *baselines;
    size_t baseline_count;
    int64_t worst; /* how many of the worst rows to list: results get { value, worst } */
} lumet_plan;

/* Makes a metric that runs the same scripts by group, with bootstrap intervals, or on two models.
 * It can be updated, read, reset and freed. With `ci`, it keeps all its rows. A plan that makes no
 * sense is LUMET_EUSAGE. After a failed update, reset it. */
LUMET_API lumet_status lumet_metric_evaluate(lumet_metric *metric, const lumet_plan *plan,
                                             lumet_metric **evaluation);

typedef struct lumet_finding {
    const char *law;     /* such as "batch_size" */
    const char *verdict; /* "passed", "failed" or "skipped" */
    const char *detail;  /* the smallest input that breaks it and a fix, or why it was skipped */
    void *reserved[2];
} lumet_finding;

typedef struct lumet_report {
    int passed;
    const char *text; /* all the findings, for people */
    const lumet_finding *findings;
    size_t count;
} lumet_report;

/* Tries the metric's script against the laws of `lumet check`, on these inputs or, given none, on
 * seeded data. Its state is not touched. It owns the report, in place of its last result. */
LUMET_API lumet_status lumet_metric_check(lumet_metric *metric, const lumet_input *inputs,
                                          size_t count, const lumet_report **report);

/* A stock metric that a search found. */
typedef struct lumet_stock {
    const char *name; /* for lumet_metric_load; with options, if they make it match `elsewhere` */
    const char *field, *summary;
    const char *elsewhere; /* the other library's name by which it was found, or NULL */
    void *reserved[2];
} lumet_stock;

/* Finds the stock metrics that have `word` in their name, summary or names in other libraries, or
 * failing that the nearest name. NULL finds all. They come by field and then by name, and the
 * engine keeps them until the next call of this or lumet_stock_source. */
LUMET_API lumet_status lumet_stock_search(lumet_engine *engine, const char *word,
                                          const lumet_stock **found, size_t *count);

/* A stock metric's Lua source, kept for as long. An unknown name is LUMET_EUSAGE. */
LUMET_API lumet_status lumet_stock_source(lumet_engine *engine, const char *name,
                                          const char **source);

/* A derivative that is wanted, and where to write it. */
typedef struct lumet_derivative {
    const char *name; /* "y_pred", "sample_weight", or an extra input */
    int order;        /* 1 for the gradient; 2, with y_pred, for the diagonal of the Hessian */
    lumet_view into;  /* floats, in the input's shape; it must not overlap any input */
    void *reserved[2];
} lumet_derivative;

/* Like lumet_metric_update, and also gives the batch's loss and its derivatives. The state changes
 * once, however many are wanted, and that may be none. A batch with no weight gives zeros. Fails
 * with LUMET_EUSAGE for a metric that is not a loss, and LUMET_ESCRIPT if the loss has no gradient.
 * After a failure the buffers hold nothing of use. If `value` is NULL, the loss itself is not
 * worked out, and its running mean leaves the batch out. */
LUMET_API lumet_status lumet_loss_derive(lumet_metric *loss, const lumet_input *inputs,
                                         size_t count, const lumet_derivative *wanted,
                                         size_t wanted_count, double *value);

/* The same for the weighted sum of the samples' values, which is what boosters need. */
LUMET_API lumet_status lumet_loss_derive_sum(lumet_metric *loss, const lumet_input *inputs,
                                             size_t count, const lumet_derivative *wanted,
                                             size_t wanted_count, double *value);

typedef struct lumet_pullback lumet_pullback;

/* For a host that weights and reduces a loss itself. Like lumet_metric_update, but the inputs are
 * copied, for a pullback with respect to y_pred and the other inputs in `names`. */
LUMET_API lumet_status lumet_loss_forward(lumet_metric *loss, const lumet_input *inputs,
                                          size_t count, const char *const *names, size_t name_count,
                                          lumet_pullback **pullback);

/* A table, which the pullback owns. Its first field is "values": what `update` returned, before
 * weights, with 0 wherever its mask is. If there is a mask or factor, "mask" follows, in that
 * shape. */
LUMET_API const lumet_value *lumet_pullback_values(const lumet_pullback *pullback);

/* Writes gradients of sum(cotangent * values). It changes no state, and may be called again. The
 * host multiplies the cotangent by any mask; a factor's own slope is then included. */
LUMET_API lumet_status lumet_pullback_apply(lumet_pullback *pullback, const lumet_view *cotangent,
                                            const lumet_derivative *wanted, size_t wanted_count);

/* Takes NULL. Closing the engine also frees its pullbacks. */
LUMET_API void lumet_pullback_free(lumet_pullback *pullback);

/* Which program is wanted. Zero is the default of every field. */
typedef struct lumet_lowering {
    size_t size; /* sizeof(lumet_lowering) */
    /* NULL for a metric's update. For a loss, "mean", "sum", "scaled_mean" or "none". */
    const char *reduction;
    int order;                /* 0 for a loss's value; each order is the pullback of the last */
    const char *const *names; /* the inputs to differentiate by */
    size_t name_count;
    const char *const *ids; /* inputs of floats, in which ids too great to be exact are refused */
    size_t id_count;
    int is_wide; /* whether the program may use float64 */
} lumet_lowering;

/* Runs `update` on placeholders, and gives its program as JSON, for a host to replay on a device;
 * docs/lowering.md has the format. The inputs need no data. A length of -1, -2 and so on stands for
 * any length, the same wherever that number is. If the script does not lower, the JSON gives the
 * reason. The state is not touched. The metric owns the text, in place of its last result. */
LUMET_API lumet_status lumet_metric_lower(lumet_metric *metric, const lumet_input *inputs,
                                          size_t count, const lumet_lowering *lowering,
                                          const char **program);

/* Adds the totals that such a program has kept to the metric's state. `layout` is the program's.
 * Totals that do not fit it, or the metric, are LUMET_EUSAGE. */
LUMET_API lumet_status lumet_metric_absorb(lumet_metric *metric, const char *layout,
                                           const double *totals, size_t count);

#ifdef __cplusplus
}
#endif

#endif
