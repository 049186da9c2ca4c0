#ifndef LM_UTF8_H
#define LM_UTF8_H

#include "base/compiler.h"

#include <string.h>
#include <utf8proc.h>

/* How many bytes at the start are ASCII. */
LM_INLINE size_t lm_ascii_length(const char *text, size_t size) {
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= size; at += sizeof word)
        if (memcpy(&word, text + at, sizeof word), word & UINT64_C(0x8080808080808080))
            break;
    while (at < size && (uint8_t)text[at] < 0x80)
        at++;
    return at;
}

static inline bool lm_is_utf8(const char *text, size_t size) {
    utf8proc_int32_t point;
    for (size_t at = 0; (at += lm_ascii_length(text + at, size - at)) < size;) {
        const utf8proc_ssize_t step =
            utf8proc_iterate((const uint8_t *)text + at, (utf8proc_ssize_t)(size - at), &point);
        if (step < 0)
            return false;
        at += (size_t)step;
    }
    return true;
}

#endif
