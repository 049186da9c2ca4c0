/* A tensor is a node of an expression: an operation on earlier nodes, and its value once that has
 * been computed. Its value never changes. */
#ifndef LM_TENSOR_H
#define LM_TENSOR_H

#include "graph/context.h"
#include "graph/operation.h"
#include "tensor/layout.h"
#include "tensor/storage.h"

/* What a node computes. */
struct lm_recipe {
    lm_tensor *inputs[3];
    lm_parameters parameters;
    /* The output, and every input that is not `whole`, is this many equal runs in C order, and each
     * run of the output depends only on the same run of those inputs. Fusion, threading and the
     * Hessian all rest on this one number. */
    int64_t slabs;
    uint8_t op;
    uint8_t whole;                    /* a bit for each input that every slab reads in full */
    uint8_t computed_as, reads_as[3]; /* the dtypes in which the kernel writes and reads */
};

struct lm_tensor {
    lumet_view view; /* `data` is NULL until computed; `strides` is never NULL */
    int64_t count;
    lm_storage *storage; /* NULL when the value is in `cell` */
    union {
        double real;
        int64_t integer;
        lm_tensor *next_dead;
    } cell;
    lm_recipe recipe; /* inputs are dropped once neither the value nor a gradient needs them */
    uint64_t id, input_ids[3];
    uint64_t tape;
    uint64_t mark; /* `slot` belongs to the evaluation step that left this mark */
    uint32_t slot;
    uint32_t tape_slot; /* from 1, its place in the gradient being built */
    uint32_t references;
    uint32_t site;
    uint32_t line;
    uint32_t classes; /* if not 0, its values are known to be class ids below this */
    uint16_t recent_slot, history_slot;
    bool keeps_history;
    bool ascends;     /* it has been seen to be in order */
    uint8_t depth;    /* of the uncomputed expression below, at most */
    uint8_t runs;     /* how often it has been computed and thrown away */
    bool weak;        /* a plain number, which takes the other operand's precision */
    bool is_borrowed; /* made from a buffer that is borrowed from a host */
    bool is_symbolic; /* made from a placeholder, so that it can never have a value */
    int64_t dims[];   /* the shape, then the strides */
};

static inline lm_tensor *lm_retain(lm_tensor *tensor) {
    if (tensor)
        tensor->references++;
    return tensor;
}

/* Takes NULL. A deep expression is freed without recursion. */
void lm_release(lm_context *context, lm_tensor *tensor);

/* Makes a tensor that the caller has a temporary too, as if it had just been made. */
lm_tensor *lm_temporary(lm_context *context, lm_tensor *tensor);

/* A node with neither recipe nor value. */
lm_tensor *lm_node_new(lm_context *context, lumet_dtype dtype, int rank, const int64_t *shape);

/* Gives the node dense, unfilled memory, with `spare` more bytes to append to. */
bool lm_node_allocate(lm_context *context, lm_tensor *node, size_t spare);

/* Makes the node's data that of `owner` at `data`. The caller sets the strides. */
void lm_node_share(lm_tensor *node, const lm_tensor *owner, void *data);

/* To be called once the node has its value. */
void lm_node_computed(lm_context *context, lm_tensor *node);

/* Gives a computed node the memory of a dense copy. */
void lm_node_replace_value(lm_context *context, lm_tensor *node, const lm_tensor *copy);

void lm_drop_inputs(lm_context *context, lm_tensor *node);

/* Takes the node out of the table of recent ones. */
void lm_node_forget(lm_context *context, const lm_tensor *node);

/* A dense tensor for the caller to fill before anything reads it. */
lm_tensor *lm_empty(lm_context *context, lumet_dtype dtype, int rank, const int64_t *shape);

/* A tensor on the host's memory, valid while `borrowed` is LM_BORROWED. */
lm_tensor *lm_borrow(lm_context *context, const lumet_view *view, lm_storage *borrowed);

extern const char lm_outlived_batch[];

/* False, with an error, if the value lay in memory that has gone back to the host. */
bool lm_readable(lm_context *context, const lm_tensor *tensor);

static inline bool lm_is_tracked(const lm_context *context, const lm_tensor *tensor) {
    return tensor->tape != 0 && tensor->tape == context->tape;
}

/* The dtype in which the elements come at no cost. */
static inline lumet_dtype lm_held_as(const lm_tensor *tensor) {
    return tensor->view.data ? tensor->view.dtype : tensor->recipe.computed_as;
}

static inline lm_operation lm_operation_of(const lm_tensor *node) {
    const lm_recipe *recipe = &node->recipe;
    const lm_tensor *a = recipe->inputs[0], *b = recipe->inputs[1];
    return (lm_operation){
        recipe->parameters,  recipe->slabs,
        node->count,         {a ? a->count : 0, b ? b->count : 0},
        recipe->op,          recipe->whole,
        recipe->computed_as, {recipe->reads_as[0], recipe->reads_as[1], recipe->reads_as[2]}};
}

static inline int64_t *lm_strides(lm_tensor *node) {
    return node->dims + node->view.rank;
}

#endif
