/* Tensors on a host's memory, with whatever strides it has. */
#include "graph/build.h"
#include "graph/evaluate.h"
#include "graph/read.h"

#include "with_context.h"

enum { MIDDLE = 1 << 14, CELLS = 2 * MIDDLE };

static const int64_t shapes[][3] = {{1, 1, 1}, {2, 3, 5}, {7, 1, 33}, {5, 19, 23}, {3, 0, 2}};
static const int64_t strides[][3] = {{437, 23, 1}, {1, 7, 133},   {-900, 40, -2},
                                     {0, 3, 0},    {0, 0, 0},     {1, 1, 1},
                                     {874, 46, 2}, {1311, 69, 3}, {1748, 92, 4}};

/* Views start in the middle. Every dtype holds these values exactly. */
static double cell_value(int64_t offset) {
    return (double)((offset + MIDDLE) % 101);
}

static int64_t offset_of(const lumet_view *view, int64_t position) {
    int64_t offset = 0;
    for (int axis = view->rank - 1; axis >= 0; position /= view->shape[axis--])
        offset += position % view->shape[axis] * view->strides[axis];
    return offset;
}

static void check_view(lm_context *context, const lumet_view *view) {
    lm_storage loan = {.references = 1, .tenure = LM_BORROWED};
    lm_tensor *x = lm_borrow(context, view, &loan);
    lm_tensor *flat = lm_dense(context, lm_reshape(context, x, 1, &x->count), LUMET_FLOAT64);
    lm_tensor *squares = lm_dense(context, LM_MAP(context, square, x), LUMET_FLOAT64);
    lm_tensor *sum = lm_reduce(context, LM_OP_SUM, x, lm_all_axes(x), false);
    assert_true(flat && squares && lm_compute(context, sum));
    double total = 0;
    for (int64_t i = 0; i < x->count; i++) {
        const double expected = cell_value(offset_of(view, i));
        assert_true(lm_read_real(context, flat, i) == expected);
        assert_true(lm_read_real(context, squares, i) == expected * expected);
        total += expected;
    }
    assert_true(lm_read_real(context, sum, 0) == total);
    lm_drain(context, 0);
}

static void any_strides_read_the_right_cells(void **state) {
    lm_context *context = *state;
    static double values[CELLS], cells[CELLS];
    for (int64_t i = 0; i < CELLS; i++)
        values[i] = cell_value(i - MIDDLE);
    for (lumet_dtype dtype = LUMET_INT8; dtype <= LUMET_FLOAT64; dtype++) {
        context->kernels->convert[LUMET_FLOAT64][dtype](CELLS, values, cells);
        void *middle = (char *)cells + MIDDLE * lm_dtype_size(dtype);
        for (size_t i = 0; i < LM_LENGTH(shapes); i++)
            for (size_t j = 0; j < LM_LENGTH(strides); j++)
                check_view(context, &(lumet_view){middle, dtype, 3, shapes[i], strides[j]});
    }
}

static void any_byte_but_zero_is_true(void **state) {
    lm_context *context = *state;
    uint8_t bytes[] = {0, 1, 2, 255};
    lm_storage loan = {.references = 1, .tenure = LM_BORROWED};
    lm_tensor *mask =
        lm_borrow(context, &(lumet_view){bytes, LUMET_BOOL, 1, (int64_t[]){4}}, &loan);
    assert_true(lm_read_real(context, lm_reduce(context, LM_OP_SUM, mask, 1, false), 0) == 3);
    assert_int_equal(lm_filter(context, mask, mask)->count, 3);
    lm_drain(context, 0);
}

static void a_result_is_written_only_where_its_strides_say(void **state) {
    lm_context *context = *state;
    enum { ROWS = 41, COLUMNS = 37 };
    static float out[COLUMNS][2 * ROWS];
    const int64_t shape[] = {ROWS, COLUMNS};
    lm_tensor *x = LM_MAP(context, add, lm_iota(context, 2, shape, 1), lm_number(context, 1));
    const lumet_view into = {out, LUMET_FLOAT32, 2, shape, (int64_t[]){2, INT64_C(2) * ROWS}};
    assert_true(lm_evaluate(context, &(lm_request){x, &into}, 1));
    for (int column = 0; column < COLUMNS; column++)
        for (int i = 0; i < 2 * ROWS; i++)
            assert_true(out[column][i] == (float)(i % 2 ? 0 : column + 1));
}

static void misaligned_or_absent_memory_is_refused(void **state) {
    lm_context *context = *state;
    float cells[2];
    void *const places[] = {NULL, (char *)cells + 1};
    for (size_t i = 0; i < LM_LENGTH(places); i++) {
        assert_null(lm_borrow(context, &(lumet_view){places[i], LUMET_FLOAT32}, NULL));
        assert_int_equal(context->error.status, LUMET_EUSAGE);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_WITH_CONTEXT(any_strides_read_the_right_cells),
        TEST_WITH_CONTEXT(any_byte_but_zero_is_true),
        TEST_WITH_CONTEXT(a_result_is_written_only_where_its_strides_say),
        TEST_WITH_CONTEXT(misaligned_or_absent_memory_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
