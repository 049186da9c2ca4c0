/* Programs as text, for lumet.explain. */
#include "compile/compile.h"

#include "graph/read.h"

#include <inttypes.h>

enum { NAME_WIDTH = 28 };

static void print_operation(const lm_operation *operation, char *text, size_t size) {
    const bool counts = operation->op == LM_OP_COUNT_WHERE;
    snprintf(text, size, "%s%s", counts ? "count " : "",
             lm_ops[counts ? operation->parameters.along.flag : operation->op].name);
}

/* Gives the length of the text. */
static int print_action(const lm_context *context, const lm_instruction *instruction,
                        const lm_tensor_list *inputs, FILE *out) {
    static const char *const names[] = {
        [LM_READ_WHOLE] = "read whole",     [LM_READ_SCALAR] = "scalar", [LM_READ_DENSE] = "read",
        [LM_READ_STRIDED] = "read strided", [LM_CONVERT] = "convert",    [LM_REPEAT] = "repeat",
        [LM_WRITE_STRIDED] = "copy",        [LM_REDUCE] = NULL};
    const char *name = names[instruction->opcode];
    const lm_tensor *input = instruction->input >= 0 ? inputs->items[instruction->input] : NULL;
    if (input && input->weak)
        return fprintf(out, "%s", lm_describe_element(context->kernels, &input->view, 0).text);
    if (input)
        return fprintf(out, "%s %s", name, LM_SHAPE_TEXT(input->view));
    char operation[NAME_WIDTH];
    print_operation(&instruction->operation, operation, sizeof operation);
    int length = fprintf(out, "%s", name ? name : operation);
    for (int i = 0; i < 3 && instruction->operands[i] >= 0; i++)
        length += fprintf(out, " #%d", instruction->operands[i]);
    return length;
}

void lm_print_program(const lm_context *context, const lm_program *program,
                      const lm_tensor_list *inputs, FILE *out) {
    fprintf(out, "pass over %" PRId64 " values%s\t0\n", program->widest,
            program->by_columns ? ", column by column" : "");
    for (size_t index = 0; index < program->instructions.count; index++) {
        const lm_instruction *instruction = &program->instructions.items[index];
        const bool computes = instruction->opcode == LM_COMPUTE || instruction->opcode == LM_REDUCE;
        const lumet_dtype reads = instruction->operation.reads_as[0];
        fprintf(out, "  #%-3zu ", index);
        const int length = print_action(context, instruction, inputs, out);
        fprintf(out, "%*s", (int)lm_max(1, NAME_WIDTH - length), "");
        if (computes && instruction->operands[0] >= 0 && reads != instruction->dtype)
            fprintf(out, "%s to ", lm_dtypes[reads].name);
        fputs(lm_dtypes[instruction->dtype].name, out);
        if (instruction->group >= 0)
            fprintf(out, ", %s %d",
                    lm_is_in(program, instruction, LM_FUSED_LOOP) ? "fused loop" : "rank count",
                    instruction->group + 1);
        if (instruction->output >= 0)
            fprintf(out, ", stores %" PRId64, instruction->count);
        fprintf(out, "\t%" PRIu32 "\n", instruction->input >= 0 ? 0 : instruction->line);
    }
}

void lm_print_node(const lm_tensor *node, FILE *out) {
    const lm_operation operation = lm_operation_of(node);
    char name[NAME_WIDTH];
    print_operation(&operation, name, sizeof name);
    fprintf(out, "at once: %-*s%s, stores %" PRId64 "\t%" PRIu32 "\n", NAME_WIDTH - 2, name,
            lm_dtypes[node->view.dtype].name, node->count, node->line);
}
