/* Hashing, for tables that index by the top bits. */
#ifndef LM_HASH_H
#define LM_HASH_H

#include "base/compiler.h"

#include <string.h>

/* The middle step keeps keys with a common stride, as ids often have, from crowding. */
LM_INLINE uint64_t lm_hash_word(uint64_t word) {
    word *= UINT64_C(0x9e3779b97f4a7c15);
    return (word ^ word >> 32) * UINT64_C(0xbf58476d1ce4e5b9);
}

LM_INLINE uint64_t lm_hash_bytes(const char *bytes, size_t length) {
    uint64_t hash = length, word;
    for (; length >= sizeof word; length -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = lm_hash_word(hash ^ word);
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | (uint8_t)bytes[length - 1];
    return lm_hash_word(lm_hash_word(hash) ^ word);
}

#endif
