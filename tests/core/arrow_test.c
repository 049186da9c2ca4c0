/* The reader of Arrow batches, on arrays made by hand, so that the sanitizers see it too.
 * tests/python/test_columns.py has the real libraries. */
#include "testing.h"

#include "io/arrow/abi.h"
#include "io/dataset/dataset.h"

#include <string.h>

static int released;

static void release_schema(lm_arrow_schema *schema) {
    schema->release = NULL, released++;
}

static void release_array(lm_arrow_array *array) {
    array->release = NULL, released++;
}

static lm_arrow_schema words = {"u"}, items = {"s", "item"};
static lm_arrow_schema *columns[] = {
    &(lm_arrow_schema){"c", "label", .dictionary = &words},
    &(lm_arrow_schema){"+l", "sizes", .child_count = 1, (lm_arrow_schema *[]){&items}},
    &(lm_arrow_schema){"tdD", "day"}};

/* Four rows, of which the batch leaves out the first. The last day is null. */
static lm_arrow_array dictionary = {2, .buffers =
                                           (const void *[]){NULL, (int32_t[]){0, 3, 6}, "dogcat"}};
static lm_arrow_array sizes = {4, .offset = 1,
                               .buffers = (const void *[]){NULL, (int16_t[]){9, 9, -1, 2, 3}}};
static lm_arrow_array *arrays[] = {
    &(lm_arrow_array){4, .buffers = (const void *[]){NULL, (int8_t[]){0, 1, 0, 1}},
                      .dictionary = &dictionary},
    &(lm_arrow_array){4, .buffers = (const void *[]){NULL, (int32_t[]){0, 1, 3, 3, 4}},
                      (lm_arrow_array *[]){&sizes}},
    &(lm_arrow_array){4, 1,
                      .buffers = (const void *[]){(uint8_t[]){7}, (int32_t[]){0, -1, 59, 0}}}};

static int get_schema(lm_arrow_stream *stream LM_UNUSED, lm_arrow_schema *schema) {
    *schema = (lm_arrow_schema){"+s", .child_count = 3, columns, .release = release_schema};
    return 0;
}

static int get_next(lm_arrow_stream *stream, lm_arrow_array *batch) {
    int *left = stream->owner;
    *batch = (lm_arrow_array){3, .offset = 1, .children = arrays,
                              .release = (*left)-- > 0 ? release_array : NULL};
    return 0;
}

static lm_dataset *open_table(lm_data_request *request, lm_error *error) {
    static const lm_wanted wanted[] = {
        {"y_true", "", "label", .use = LM_LABELS},
        {"y_pred", "", "sizes", .use = LM_LABELS, .kind = LM_ANY_LISTS},
        {"day", "", "day", .use = LM_GROUPS}};
    static const char *const names[] = {"data"};
    int batches = 2;
    request->files = names, request->file_count = 1, request->wanted = wanted,
    request->wanted_count = 3;
    request->table = &(lm_arrow_stream){get_schema, get_next, .owner = &batches};
    released = 0;
    return lm_dataset_open(request, lm_choose_kernels(), error);
}

static void a_batch_spans_arrays_and_the_rows_that_are_dropped(void **state LM_UNUSED) {
    lm_error error;
    lm_data_request request = {.skip_missing = true};
    lm_dataset *data = open_table(&request, &error);
    const lm_field *fields;
    size_t count;
    assert_int_equal(lm_dataset_rows(data), 4);
    assert_true(lm_dataset_read(data, 3, &fields, &count));
    assert_memory_equal(fields[0].view.data, ((int64_t[]){0, 1, 0}), 3 * sizeof(int64_t));
    assert_memory_equal(fields[1].nesting->offsets, ((int64_t[]){0, 2, 2, 4}), 4 * sizeof(int64_t));
    assert_memory_equal(fields[1].nesting->parts->view.data, ((int64_t[]){-1, 2, -1, 2}),
                        4 * sizeof(int64_t));
    assert_string_equal(fields[2].texts[0], "1969-12-31");
    assert_string_equal(fields[2].texts[1], "1970-03-01");
    lm_dataset_close(data);
    assert_int_equal(released, 3);
}

static void a_null_is_refused_with_its_place(void **state LM_UNUSED) {
    lm_error error;
    assert_null(open_table(&(lm_data_request){0}, &error));
    assert_non_null(strstr(error.message, "data: row 2 (counting from 0), column 'day'"));
    assert_int_equal(released, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_batch_spans_arrays_and_the_rows_that_are_dropped),
        cmocka_unit_test(a_null_is_refused_with_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
