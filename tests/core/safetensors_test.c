#include "io/formats/safetensors.h"

#include "testing.h"

#include <string.h>

/* Headers are written with apostrophes here, for quotes. */
static bool parse(const char *header, size_t data_size, lm_safetensors *parsed, lm_error *error) {
    const size_t length = strlen(header);
    char file[8 + 255] = {(char)length};
    for (size_t i = 0; i < length; i++)
        file[8 + i] = (char)(header[i] == '\'' ? '"' : header[i]);
    return lm_safetensors_parse(file, 8 + length + data_size, parsed, error);
}

static void gives_tensors_in_the_order_of_their_data(void **state LM_UNUSED) {
    const char *header = "{'a':{'dtype':'BF16','shape':[2,3],'data_offsets':[1,13]},"
                         "'__metadata__':{'by':'me'},"
                         "'b':{'dtype':'BOOL','shape':[],'data_offsets':[0,1]},"
                         "'c':{'dtype':'F8_E5M2','shape':[2],'data_offsets':[13,15]}}   ";
    lm_safetensors parsed;
    lm_error error;
    assert_true(parse(header, 15, &parsed, &error));
    assert_int_equal(parsed.count, 3);
    const lm_safetensor *a = &parsed.tensors[1];
    assert_string_equal(a->name, "a");
    assert_null(a->fault);
    assert_int_equal(a->dtype, LUMET_BFLOAT16);
    assert_string_equal(lm_describe_shape(a->shape.rank, a->shape.sizes).text, "(2, 3)");
    assert_int_equal(a->begin, 8 + strlen(header) + 1);
    assert_int_equal(a->end, a->begin + 12);
    assert_non_null(parsed.tensors[2].fault);
    assert_string_equal(lm_safetensors_metadata(&parsed, "by"), "me");
    assert_null(lm_safetensors_metadata(&parsed, "for"));
    lm_safetensors_free(&parsed);
}

#define BYTES(name, shape, offsets)                                                                \
    "'" name "':{'dtype':'U8','shape':[" shape "],'data_offsets':[" offsets "]}"

static void refuses_a_header_that_does_not_fit_its_data(void **state LM_UNUSED) {
    static const char *const cases[][2] = {
        {"{" BYTES("a", "5", "0,5") "}", "truncated"},
        {"{" BYTES("a", "3", "0,3") "}", "too long"},
        {"{" BYTES("a", "3", "1,4") "}", "'a' does not start"},
        {"{" BYTES("a", "3", "0,3") "," BYTES("b", "2", "2,4") "}", "'b' does not start"},
        {"{" BYTES("a", "2", "0,2") "," BYTES("a", "2", "2,4") "}", "duplicate"},
        {"{" BYTES("a", "2", "0,4") "}", "needs 2 bytes, not 4"},
        {"{" BYTES("a", "-2,-2", "0,4") "}", "needs a valid"},
        {"{" BYTES("a", "4294967296,4294967296", "0,0") "}", "needs a valid"},
        {"{" BYTES("a", "4", "-4,0") "}", "needs a valid"},
        {"{'__metadata__':{'n':1}}", "only strings"},
        {"[]", "not an object"},
        {"{", "damaged"},
    };
    for (size_t i = 0; i < LM_LENGTH(cases); i++) {
        lm_safetensors parsed;
        lm_error error;
        assert_false(parse(cases[i][0], 4, &parsed, &error));
        if (!strstr(error.message, cases[i][1]))
            fail_msg("%s gave: %s", cases[i][0], error.message);
        lm_safetensors_free(&parsed);
    }
}

static void refuses_a_length_before_reading_that_far(void **state LM_UNUSED) {
    size_t start;
    lm_error error;
    assert_false(lm_safetensors_data_start("\1\0\0\1\0\0\0\0", UINT64_MAX, &start, &error));
    assert_false(lm_safetensors_data_start("\2\0\0\0\0\0\0\0", 9, &start, &error));
    assert_false(lm_safetensors_data_start("\2", 1, &start, &error));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_tensors_in_the_order_of_their_data),
        cmocka_unit_test(refuses_a_header_that_does_not_fit_its_data),
        cmocka_unit_test(refuses_a_length_before_reading_that_far),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
