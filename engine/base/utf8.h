#ifndef LM_UTF8_H
#define LM_UTF8_H

#include "base/compiler.h"

#include <string.h>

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

/* By RFC 3629: the second byte's range rules out long forms, surrogates and all past U+10FFFF.
 * Every build needs this, and so it cannot be utf8proc's. */
static inline bool lm_is_utf8(const char *text, size_t size) {
    const uint8_t *bytes = (const uint8_t *)text;
    for (size_t at = 0; (at += lm_ascii_length(text + at, size - at)) < size;) {
        const uint8_t first = bytes[at];
        const size_t end = at + (first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4);
        if (first < 0xc2 || first > 0xf4 || end > size ||
            bytes[at + 1] < (first == 0xe0   ? 0xa0
                             : first == 0xf0 ? 0x90
                                             : 0x80) ||
            bytes[at + 1] > (first == 0xed   ? 0x9f
                             : first == 0xf4 ? 0x8f
                                             : 0xbf))
            return false;
        for (at += 2; at < end; at++)
            if ((bytes[at] & 0xc0) != 0x80)
                return false;
    }
    return true;
}

#endif
