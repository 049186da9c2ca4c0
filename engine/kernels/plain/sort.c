/* One pass through memory, on the top bits of the keys' range, leaves buckets that fit the cache.
 * The threads share that pass and then the buckets, which are sorted from their lowest digit up. */
#include "kernels/plain/sort.h"

#include "base/heap.h"

#include <string.h>

enum { FEW = 24, DIGIT_BITS = 10, MOST_PASSES = 3, MOST_PARTS = 4, LEAST_FOR_BUCKETS = 1 << 16 };

typedef struct sorting {
    lumet_dtype lane;
    int64_t count, parts;
    const void *in;
    void *out, *spare;
    lm_workers *workers;
    int shift;
    uint64_t least[MOST_PARTS], greatest[MOST_PARTS];
    int64_t places[MOST_PARTS][1 << DIGIT_BITS]; /* where a part's next key of each bucket goes */
} sorting;

/* Where speculative store bypass is disabled, as on many cloud hosts, a load waits for the
 * addresses of all earlier stores. So keys are dealt a few at a time, each phase for all before the
 * next. */
enum { DEALT_AT_ONCE = 8 };
#define EACH_DEALT(k) _Pragma("GCC unroll 8") for (int k = 0; k < count; k++)

typedef enum dealing { COUNT, MOVE, MOVE_FAR } dealing;

typedef struct digit {
    uint64_t least; /* is taken from a key first */
    uint32_t mask;
    int shift;
} digit;

static int bit_length(uint64_t value) {
    return value ? 64 - __builtin_clzll(value) : 0;
}

static int64_t start_of(const sorting *task, int64_t part) {
    return task->count * part / task->parts;
}

/* Leaves the least of all keys first, and gives the bits that their range takes. */
static int find_range(sorting *task) {
    for (int64_t part = 1; part < task->parts; part++) {
        task->least[0] = task->least[part] < task->least[0] ? task->least[part] : task->least[0];
        task->greatest[0] =
            task->greatest[part] > task->greatest[0] ? task->greatest[part] : task->greatest[0];
    }
    return bit_length(task->greatest[0] - task->least[0]);
}

static void find_places(sorting *task) {
    for (int64_t bucket = 0, start = 0; bucket < 1 << DIGIT_BITS; bucket++) {
        for (int64_t part = 0; part < task->parts; part++) {
            const int64_t size = task->places[part][bucket];
            task->places[part][bucket] = start;
            start += size;
        }
    }
}

typedef uint32_t __attribute__((may_alias)) narrow_key;
typedef uint64_t __attribute__((may_alias)) wide_key;

#define item narrow_key
#define key narrow_key
#define KEY(x) (x)
#define NAME(name) name##_narrow
#define ARE_VALUES
#include "kernels/plain/radix.h"

#define item wide_key
#define key wide_key
#define KEY(x) (x)
#define NAME(name) name##_wide
#define ARE_VALUES
#include "kernels/plain/radix.h"

#define item lm_keyed
#define key wide_key
#define KEY(x) (x).order
#define NAME(name) name##_keyed
#include "kernels/plain/radix.h"

static void run(void (*sort)(sorting *), lumet_dtype lane, int64_t count, const void *in, void *out,
                void *spare, lm_workers *workers) {
    sorting task; /* not zeroed, since a short row needs little of it */
    task.lane = lane, task.count = count, task.in = in, task.out = out, task.spare = spare;
    task.workers = workers;
    task.parts = count < LEAST_FOR_BUCKETS ? 1 : lm_min(workers->threads, MOST_PARTS);
    sort(&task);
}

void lm_sort_values(lumet_dtype lane, int64_t count, const void *in, void *out, void *spare,
                    lm_workers *workers) {
    run(lane == LUMET_FLOAT32 ? sort_values_narrow : sort_values_wide, lane, count, in, out, spare,
        workers);
}

void lm_sort_keyed(int64_t count, lm_keyed *items, lm_keyed *spare, lm_workers *workers) {
    run(sort_values_keyed, LUMET_UINT64, count, items, items, spare, workers);
}
