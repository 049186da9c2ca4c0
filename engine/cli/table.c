#include "cli/report.h"

#include "cli/terminal.h"
#include "tensor/shape.h"

#include <math.h>
#include <string.h>

enum { INDENT = 2, GAP = 2, LONGEST_IN_FULL = 20, EDGE = 4 };

static lm_number_text number_text(const lumet_view *array, int64_t position) {
    lm_number_text out = {"NaN"};
    if (lm_integer_text(array, position, &out))
        return out;
    const double real = lm_real_at(array, position) + 0.0;
    if (!isnan(real)) /* a count is shown in full */
        snprintf(out.text, sizeof out.text,
                 real == floor(real) && fabs(real) < 1e15 ? "%.0f" : "%.7g", real);
    return out;
}

/* The next position to show along an axis; it jumps over the middle of a long one. */
static int64_t next_shown(int64_t position, int64_t length) {
    return length > LONGEST_IN_FULL && position == EDGE - 1 ? length - EDGE : position + 1;
}

/* Prints the part of the array from `axis` on, or with `margin` negative only finds the widest
 * number. */
static void walk_array(const lumet_view *array, int axis, int64_t start, int margin, int *width) {
    if (axis == array->rank) {
        const lm_number_text number = number_text(array, start);
        if (margin < 0)
            *width = (int)lm_max(*width, (int64_t)strlen(number.text));
        else
            printf("%*s", *width, number.text);
        return;
    }
    const int64_t length = array->shape[axis];
    for (int64_t i = 0, before = 0; i < length; before = i, i = next_shown(i, length)) {
        for (int gaps = margin < 0 ? 0 : (int)lm_min(i - before, 2); gaps > 0; gaps--) {
            if (axis == array->rank - 1)
                fputs("  ", stdout);
            else
                printf("%s\n%*s", axis < array->rank - 2 ? "\n" : "", margin, "");
            fputs(gaps == 2 ? "..." : "", stdout);
        }
        walk_array(array, axis + 1, start * length + i, margin, width);
    }
}

static void print_array(const lumet_view *array, int margin) {
    int width = 0;
    if (array->rank > 1)
        walk_array(array, 0, 0, -1, &width);
    walk_array(array, 0, 0, margin, &width);
    bool cut = false, empty = false;
    for (int axis = 0; axis < array->rank; axis++) {
        cut |= array->shape[axis] > LONGEST_IN_FULL;
        empty |= array->shape[axis] == 0;
    }
    if (empty)
        printf("empty, of shape %s", LM_SHAPE_TEXT(*array));
    else if (cut)
        printf("\n%*sshape %s; --json gives it all", margin, "", LM_SHAPE_TEXT(*array));
}

static int widest_name(const lumet_value *table, int indent) {
    int64_t widest = 0;
    for (const lumet_value *field = table->fields; field < table->fields + table->field_count;
         field++)
        widest = lm_max(widest, field->is_table
                                    ? widest_name(field, indent + INDENT)
                                    : indent + (int64_t)lm_write_plainly(NULL, field->name, true));
    return (int)widest;
}

static void print_fields(const lumet_value *table, int indent, int margin) {
    for (const lumet_value *field = table->fields; field < table->fields + table->field_count;
         field++) {
        printf("%*s", indent, "");
        const int used = indent + (int)lm_write_plainly(stdout, field->name, true);
        if (!field->is_table) {
            printf("%*s", margin - used, "");
            print_array(&field->array, margin);
        }
        putchar('\n');
        if (field->is_table)
            print_fields(field, indent + INDENT, margin);
    }
}

void lm_print_table(const lumet_value *table) {
    print_fields(table, 0, widest_name(table, 0) + GAP);
}
