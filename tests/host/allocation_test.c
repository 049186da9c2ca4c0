/* Fails each allocation in turn. The linker sends the library's calls to the allocator here. */
#include "hosting.h"

#include <errno.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static long live, countdown = -1, refusals_left;

static bool is_refused(void) {
    const bool refused = countdown == 0 && refusals_left > 0;
    countdown -= countdown > 0;
    refusals_left -= refused;
    errno = refused ? ENOMEM : errno;
    return refused;
}

static void *counted(void *block) {
    live += block != NULL;
    return block;
}

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names */
void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size),
    *__real_realloc(void *block, size_t size), __real_free(void *block);
char *__real_strdup(const char *text);
int __real_posix_memalign(void **block, size_t alignment, size_t size);

void *__wrap_malloc(size_t size) {
    return is_refused() ? NULL : counted(__real_malloc(size));
}
void *__wrap_calloc(size_t count, size_t size) {
    return is_refused() ? NULL : counted(__real_calloc(count, size));
}
void *__wrap_realloc(void *block, size_t size) {
    return !block ? __wrap_malloc(size) : is_refused() ? NULL : __real_realloc(block, size);
}
char *__wrap_strdup(const char *text) {
    return is_refused() ? NULL : counted(__real_strdup(text));
}
int __wrap_posix_memalign(void **block, size_t alignment, size_t size) {
    const int fault = is_refused() ? ENOMEM : __real_posix_memalign(block, alignment, size);
    live += !fault;
    return fault;
}
void __wrap_free(void *block) {
    live -= block != NULL;
    __real_free(block);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

static const char script[] =
    "local lumet = require('lumet') local Loss = lumet.loss({ options = { power = 2 } })\n"
    "function Loss:reset() self.rows, self.keys, self.n = lumet.List(), lumet.Counts(), {} end\n"
    "function Loss:update(y_true, y_pred)\n"
    "  self.rows:add(y_pred) self.keys:add_each(y_true) self.n[1] = (self.n[1] or 0) + #y_true\n"
    "  return (y_pred:sort() - y_true) ^ self.options.power / y_true end\n"
    "function Loss:merge(other) self.n[1] = self.n[1] + other.n[1] end\n"
    "function Loss:result()\n"
    "  return self.rows:value():sum() + self.keys:value():sum() + (self.n[1] or 0) end\n"
    "return Loss";

/* So many values that they are computed lazily. The Hessian takes a pass for each column. */
enum { ROWS = 300, COLUMNS = 2, SIZE = ROWS * COLUMNS, PER_BATCH = 3 * SIZE + ROWS };

typedef struct story {
    lumet_engine *engine;
    lumet_metric *loss, *twin;
    const void *bytes;
    size_t size;
} story;

enum { OPEN, LOAD, UPDATE, DERIVE, FORWARD, COPY, MERGE, SAVE, RESTORE, BLAME, RESULT, STEPS };
static const int batches_after[STEPS] = {0, 0, 1, 2, 3, 3, 6, 6, 9, 10, 10};

static lumet_status take_step(story *so_far, int step) {
    static double labels[SIZE], twos[SIZE], gradient[SIZE], hessian[SIZE];
    for (int i = 0; i < SIZE; i++)
        labels[i] = step != BLAME, twos[i] = 2; /* the loss divides by its labels */
    const int64_t shape[] = {ROWS, COLUMNS};
    const lumet_input batch[] = {{"y_true", {labels, LUMET_FLOAT64, 2, shape}},
                                 {"y_pred", {twos, LUMET_FLOAT64, 2, shape}}};
    const lumet_derivative wanted[] = {{"y_pred", 1, {gradient, LUMET_FLOAT64, 2, shape}},
                                       {"y_pred", 2, {hessian, LUMET_FLOAT64, 2, shape}}};
    switch (step) {
    case OPEN: return (so_far->engine = lumet_open(NULL)) ? LUMET_OK : LUMET_ENOMEM;
    case LOAD: return lumet_metric_load_source(so_far->engine, "user.lua", script, &so_far->loss);
    case UPDATE: return lumet_metric_update(so_far->loss, batch, 2);
    case BLAME:
    case DERIVE: return lumet_loss_derive(so_far->loss, batch, 2, wanted, 2, &(double){0});
    case FORWARD:
        return lumet_loss_forward(so_far->loss, batch, 2, NULL, 0, &(lumet_pullback *){NULL});
    case COPY: return lumet_metric_copy(so_far->loss, &so_far->twin);
    case MERGE: return lumet_metric_merge(so_far->loss, so_far->twin);
    case SAVE: return lumet_metric_save_bytes(so_far->twin, &so_far->bytes, &so_far->size);
    case RESTORE:
        return lumet_metric_load_bytes(so_far->loss, so_far->bytes, so_far->size, LUMET_MERGE);
    default: return lumet_metric_result(so_far->loss, &(const lumet_value *){NULL});
    }
}

enum { SURVIVED, NEVER_REFUSED, WRONG_STATUS, NO_RETRY, WRONG_RESULT, LEAKED };

/* A step that failed must have changed nothing, so that taking it again gives the right result. */
static int suffer(story so_far, int step, long allocation, long refusals) {
    countdown = allocation, refusals_left = refusals;
    const lumet_status status = take_step(&so_far, step);
    countdown = -1;
    if (refusals_left == refusals)
        return NEVER_REFUSED;
    if (status != LUMET_OK && status != LUMET_ENOMEM) {
        print_error("%s\n", lumet_last_error(so_far.engine));
        return WRONG_STATUS;
    }
    if (status != LUMET_OK && take_step(&so_far, step) != LUMET_OK)
        return NO_RETRY;
    if (step >= UPDATE && result_of(so_far.loss) != batches_after[step] * PER_BATCH)
        return WRONG_RESULT;
    lumet_close(so_far.engine);
    return live ? LEAKED : SURVIVED;
}

#ifdef LM_SANITIZED
enum { STRIDE = 4 }; /* forks are slow there; the plain build tries every allocation */
#else
enum { STRIDE = 1 };
#endif

/* Each trial has a process of its own, so that all start from the same point in the story. */
static void fail_each_allocation(void **state) {
    const long refusals = *(const long *)*state;
    story so_far = {0};
    long faults = 0, trials = 0;
    for (int step = 0; step < STEPS; step++) {
        /* Opening is mostly Lua's own compiler at work, so a sample of it will do. */
        for (long allocation = 0;;
             allocation += STRIDE * (step == OPEN ? 1 + allocation / 50 : 1), trials++) {
            const pid_t child = fork();
            if (child == 0)
                _exit(suffer(so_far, step, allocation, refusals));
            int ending;
            assert_int_equal(waitpid(child, &ending, 0), child);
            if (WIFEXITED(ending) && WEXITSTATUS(ending) == NEVER_REFUSED)
                break;
            if (ending != 0 && faults++ < 20)
                print_error("step %d, allocation %ld: status %#x\n", step, allocation, ending);
        }
        assert_ok(take_step(&so_far, step));
    }
    lumet_close(so_far.engine);
    assert_true(trials * STRIDE > 500);
    assert_int_equal(faults + live, 0);
}

int main(void) {
    json_set_alloc_funcs(__wrap_malloc, __wrap_free);
    /* Lua collects its garbage and asks again, so it takes two refusals to make it fail. */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(fail_each_allocation, &(long){2}),
        cmocka_unit_test_prestate(fail_each_allocation, &(long){1L << 30}),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
