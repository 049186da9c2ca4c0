/* Tensors on a host's memory, with whatever strides it has. */
#include "exec/eager/eager.h"
#include "exec/evaluate.h"
#include "graph/build.h"
#include "graph/read.h"

#include "with_context.h"

#include <math.h>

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
    lm_storage borrowed = {.references = 1, .tenure = LM_BORROWED};
    lm_tensor *x = lm_borrow(context, view, &borrowed);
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

/* Checks the total of (x - y)^2 over the axes from each one on, and that x is copied right. */
static void check_totals(lm_context *context, const lumet_view *a, const lumet_view *b) {
    lm_storage borrowed = {.references = 1, .tenure = LM_BORROWED};
    lm_tensor *x = lm_borrow(context, a, &borrowed), *y = lm_borrow(context, b, &borrowed);
    for (int first = 0; first < 3; first++) {
        lm_tensor *sums =
            lm_reduce(context, LM_OP_SUM, LM_MAP(context, square, LM_MAP(context, subtract, x, y)),
                      7U >> first << first, false);
        assert_true(lm_compute(context, sums));
        for (int64_t slab = 0, i = 0; slab < sums->count; slab++) {
            double total = 0;
            for (; i < (slab + 1) * (x->count / sums->count); i++)
                total += pow(cell_value(offset_of(a, i)) - cell_value(offset_of(b, i) + 7), 2);
            assert_true(lm_read_real(context, sums, slab) == total);
        }
    }
    lm_tensor *negated = LM_MAP(context, negative, x);
    assert_true(lm_compute(context, negated));
    for (int64_t i = 0; i < x->count; i++)
        assert_true(lm_read_real(context, negated, i) == -cell_value(offset_of(a, i)));
    lm_drain(context, 0);
}

/* Large enough for passes that reorder their inputs, and for the kernels that transpose. */
static void axes_may_lie_in_any_order(void **state) {
    lm_context *context = *state;
    static const int64_t sizes[][3] = {{3, 70, 67}, {37, 33, 10}, {2, 400, 21}, {70, 16, 16}};
    static const int orders[][3] = {{2, 1, 0}, {1, 2, 0}, {2, 0, 1},
                                    {0, 2, 1}, {1, 0, 2}, {0, 1, 2}};
    static const lumet_dtype dtypes[] = {LUMET_UINT8, LUMET_INT32, LUMET_FLOAT32, LUMET_FLOAT64};
    static double values[CELLS + 7], cells[CELLS + 7];
    for (size_t i = 0; i < LM_LENGTH(values); i++)
        values[i] = cell_value((int64_t)i);
    for (size_t turn = 0; turn < 4 * LM_LENGTH(sizes) * LM_LENGTH(orders); turn++) {
        const lumet_dtype dtype = dtypes[turn % 4];
        const int64_t *shape = sizes[turn / 4 % LM_LENGTH(sizes)];
        const int *order = orders[turn / 4 / LM_LENGTH(sizes)];
        int64_t steps[3];
        for (int64_t i = 0, step = 1; i < 3; step *= shape[order[i++]])
            steps[order[i]] = step;
        context->kernels->convert[LUMET_FLOAT64][dtype](LM_LENGTH(values), values, cells);
        const lumet_view a = {cells, dtype, 3, shape, steps};
        lumet_view b = {(char *)cells + 7 * lm_dtype_size(dtype), dtype, 3, shape, steps};
        check_totals(context, &a, &b);
        b.strides = (int64_t[]){1, shape[0], shape[0] * shape[1]};
        check_totals(context, &a, &b);
    }
}

static void any_byte_but_zero_is_true(void **state) {
    lm_context *context = *state;
    uint8_t bytes[] = {0, 1, 2, 255};
    lm_storage borrowed = {.references = 1, .tenure = LM_BORROWED};
    lm_tensor *mask =
        lm_borrow(context, &(lumet_view){bytes, LUMET_BOOL, 1, (int64_t[]){4}}, &borrowed);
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
        TEST_WITH_CONTEXT(axes_may_lie_in_any_order),
        TEST_WITH_CONTEXT(any_byte_but_zero_is_true),
        TEST_WITH_CONTEXT(a_result_is_written_only_where_its_strides_say),
        TEST_WITH_CONTEXT(misaligned_or_absent_memory_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
