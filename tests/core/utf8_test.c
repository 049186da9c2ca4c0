#include "testing.h"

#include "base/utf8.h"

#include <utf8proc.h>

static bool utf8proc_accepts(const uint8_t *bytes, utf8proc_ssize_t size) {
    for (utf8proc_ssize_t at = 0, step; at < size; at += step)
        if ((step = utf8proc_iterate(bytes + at, size - at, &(utf8proc_int32_t){0})) < 0)
            return false;
    return true;
}

/* Every first and second byte, and the edges of the ranges for the others. */
static void agrees_with_utf8proc(void **state LM_UNUSED) {
    static const uint8_t edges[] = {0x7f, 0x80, 0xbf, 0xc0, 0xc2};
    for (int start = 0; start < 1 << 16; start++) {
        for (int end = 0; end < 25; end++) {
            const uint8_t bytes[sizeof(uint64_t)] = {(uint8_t)(start >> 8), (uint8_t)start,
                                                     edges[end / 5], edges[end % 5]};
            for (int size = 1; size <= 4; size++)
                if (lm_is_utf8((const char *)bytes, (size_t)size) != utf8proc_accepts(bytes, size))
                    fail_msg("%04x, ending %d, size %d", start, end, size);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_utf8proc)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
