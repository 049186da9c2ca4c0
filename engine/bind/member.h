/* The part of a running script that every update touches. lua/lumet/member.lua has the rest. */
#ifndef LM_MEMBER_H
#define LM_MEMBER_H

#include "bind/binding.h"
#include "graph/accumulator.h"

/* The userdata's user values. */
enum {
    LM_MEMBER_OWNER = 1,
    LM_MEMBER_HOOK,
    LM_MEMBER_STATE,
    LM_MEMBER_LOG,
    LM_MEMBER_VALUES = LM_MEMBER_LOG
};

enum { LM_MOST_STEADY = 6 };

/* Where lm_update has y_true on the stack. y_pred, weight and extra follow. */
enum { LM_FIRST_INPUT = 2 };

/* An update in progress. */
typedef struct lm_update_log {
    int depth;     /* of its batch, or 0 if there is none */
    bool settles;  /* whether the state will be walked afterwards */
    int64_t rows;  /* the member's, before it */
    int64_t floor; /* where the log of an outer update of the same member ends, or 0 */
    int64_t outer_logged;
} lm_update_log;

typedef struct lm_member {
    lm_accumulator *mean; /* the short form's result, which the owner keeps alive; or NULL */
    bool is_formula, is_loss, takes_weight;
    bool broken;  /* an update has failed, and lm_mend_state has yet to put the state back */
    int64_t rows; /* seen since the last reset */

    /* See state.c. */
    int64_t entries, credit, last_credit;
    int64_t logged; /* values in the log, or -1 if the way back is the history */
    lm_update_log log;
    bool has_history;
    bool log_is_light; /* whether it holds nothing worth freeing before the next update */
    bool is_steady;    /* whether the state was just these names and accumulators, as in the log */
    int steady_entries;
    const void *steady[LM_MOST_STEADY][2];
} lm_member;

/* These take the member's stack index, too. Before an update: readies a way back. False if that
 * keeps the inputs, which must then be copied out of the host's memory. */
bool lm_log_state(lm_call *call, lm_member *member, int index, bool is_untouched);

/* After the hook: has each tensor in the state computed, detached, and made to outlast the batch.
 */
void lm_settle_state(lm_call *call, lm_member *member, int index);

/* After the batch: forgets the log, having first put the state back if `restore`. */
void lm_close_log(lm_call *call, lm_member *member, int index, bool restore);

/* Large state is put back only when it is next needed. Call this before any use of it. */
void lm_mend_state(lm_call *call, lm_member *member, int index);

/* lm_close_log without `restore`, if that is no work for Lua; otherwise false. */
static inline bool lm_forget_light_log(lm_member *member) {
    if (member->logged > 0 && member->log_is_light)
        member->logged = 0;
    if (member->logged > 0)
        return false;
    member->log.depth = 0;
    return true;
}

/* When the state is replaced, since a light log still holds its accumulators. */
void lm_empty_log(lm_call *call, int index);

/* If the value at a positive index is a tensor, makes it outlast the batch. With `detach`, a tensor
 * that carries a gradient is left alone; a replacement is pushed, and the result is true. */
bool lm_keep_value(lm_call *call, int index, bool detach);

/* The stack holds a runner, which is a list of members; then y_true, y_pred, weight and extra.
 * True if no script has run since the states were settled. If none runs before the runner's next
 * update either, a host may say that they are untouched, which saves looking at them. */
bool lm_update(lm_call *call, bool are_untouched);

#endif
