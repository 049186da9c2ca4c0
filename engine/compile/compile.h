/* From nodes to programs: simplify each node, plan the passes, lower each, and rewrite it. */
#ifndef LM_COMPILE_H
#define LM_COMPILE_H

#include "compile/plan.h"
#include "compile/program.h"

#include <stdio.h>

/* Gives true if a cheaper expression stands for the recipe: in `simpler`, or NULL on failure. */
bool lm_simplify(lm_context *context, const lm_recipe *recipe, const lumet_view *result,
                 lm_tensor **simpler);

/* Fills a program whose `rows` and `widest` are set. Output i is sink i, and `inputs` gets the
 * tensor behind each input, which is temporary. Free both, even after a failure. */
bool lm_lower(lm_context *context, lm_sink *const *sinks, size_t count, lm_program *program,
              lm_tensor_list *inputs);

/* Applies the rewrites of programs that are switched on. */
bool lm_rewrite_program(lm_context *context, lm_program *program);

/* Those rewrites. Each may use `levels`, which has an int for every instruction. */
typedef bool lm_program_rewrite(lm_heap *heap, lm_program *program, int *levels);
lm_program_rewrite lm_follow_memory_order, lm_tile_by_columns, lm_group_rank_counts,
    lm_group_fused_loops;

/* Each line of text ends in a tab and the `line` of the node that it came from. */
void lm_print_program(const lm_context *context, const lm_program *program,
                      const lm_tensor_list *inputs, FILE *out);
void lm_print_node(const lm_tensor *node, FILE *out);

#endif
