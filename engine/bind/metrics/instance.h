/* The part of a running script that every update touches. lua/lumet/runtime/instance.lua has the
 * rest. */
#ifndef LM_INSTANCE_H
#define LM_INSTANCE_H

#include "bind/binding.h"
#include "state/accumulator.h"

/* The userdata's user values. */
enum {
    LM_INSTANCE_OWNER = 1,
    LM_INSTANCE_HOOK,
    LM_INSTANCE_STATE,
    LM_INSTANCE_LOG,
    LM_INSTANCE_VALUES = LM_INSTANCE_LOG
};

/* Where lm_update has y_true on the stack. y_pred, weight and extra follow. */
enum { LM_FIRST_INPUT = 2 };

/* An update in progress. */
typedef struct lm_update_log {
    int depth;     /* of its batch, or 0 if there is none */
    bool settles;  /* whether the state will be walked afterwards */
    int64_t rows;  /* the instance's, before it */
    int64_t floor; /* where the log of an outer update of the same instance ends, or 0 */
    int64_t outer_logged;
} lm_update_log;

typedef struct lm_instance {
    lm_accumulator *mean; /* the short form's result, which the owner keeps alive; or NULL */
    bool is_formula, is_loss, takes_weight;
    bool broken;  /* an update has failed, and lm_mend_state has yet to put the state back */
    int64_t rows; /* seen since the last reset */

    /* See rollback.c. */
    int64_t entries, credit, last_credit;
    int64_t logged; /* values in the log, or -1 if the way back is the history */
    lm_update_log log;
    bool has_history;
    bool log_is_light; /* whether it holds nothing worth freeing before the next update */
} lm_instance;

/* These take the instance's stack index, too. Before an update: readies a way back. False if that
 * keeps the inputs, which must then be copied out of the host's memory. */
bool lm_log_state(lm_call *call, lm_instance *instance, int index);

/* After the hook: has each tensor in the state computed, detached, and made to outlast the batch.
 */
void lm_settle_state(lm_call *call, lm_instance *instance, int index);

/* After the batch: forgets the log, having first put the state back if `restore`. */
void lm_close_log(lm_call *call, lm_instance *instance, int index, bool restore);

/* Large state is put back only when it is next needed. Call this before any use of it. */
void lm_mend_state(lm_call *call, lm_instance *instance, int index);

/* lm_close_log without `restore`, if that is no work for Lua; otherwise false. */
static inline bool lm_forget_light_log(lm_instance *instance) {
    if (instance->logged > 0 && instance->log_is_light)
        instance->logged = 0;
    if (instance->logged > 0)
        return false;
    instance->log.depth = 0;
    return true;
}

/* When the state is replaced, since a light log still holds its accumulators. */
void lm_empty_log(lm_call *call, int index);

/* If the value at a positive index is a tensor, makes it outlast the batch. With `detach`, a tensor
 * that carries a gradient is left alone; a replacement is pushed, and the result is true. */
bool lm_keep_value(lm_call *call, int index, bool detach);

/* The stack holds a collection, which is a list of instances; then y_true, y_pred, weight and
 * extra. */
void lm_update(lm_call *call);

#endif
