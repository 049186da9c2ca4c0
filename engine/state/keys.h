/* Gives each different key an id, from 0 in order of arrival. Keys are numbers or texts. */
#ifndef LM_KEYS_H
#define LM_KEYS_H

#include "graph/tensor.h"

/* A number is the same key in any dtype. */
typedef enum lm_key_kind { LM_KEY_SIGNED, LM_KEY_UNSIGNED, LM_KEY_REAL, LM_KEY_TEXT } lm_key_kind;

typedef struct lm_key {
    uint64_t bits; /* of a number, or a text's hash */
    uint32_t id;   /* from 1; 0 in an empty slot */
    uint32_t kind;
} lm_key;

/* Zero is an empty one. */
typedef struct lm_keys {
    lm_key *slots;
    int64_t capacity, count; /* the first is a power of two */
    unsigned kinds;          /* a bit for each that has come */
    LM_LIST(char) bytes;     /* of the texts, by id */
    LM_LIST(int64_t) ends;
} lm_keys;

void lm_keys_free(lm_heap *heap, lm_keys *keys);

/* The id of each element, as int64. NaN is a key like any other. */
lm_tensor *lm_number_keys(lm_context *context, lm_keys *keys, lm_tensor *x);

/* The id of a text, or -1 on failure. */
int64_t lm_number_text(lm_context *context, lm_keys *keys, const char *text, size_t length);

/* The numbers by id, in a dtype that holds them all. */
lm_tensor *lm_numbers_by_id(lm_context *context, const lm_keys *keys);

static inline const char *lm_text_by_id(const lm_keys *keys, int64_t id, size_t *length) {
    const int64_t start = id > 0 ? keys->ends.items[id - 1] : 0;
    *length = (size_t)(keys->ends.items[id] - start);
    return *length > 0 ? keys->bytes.items + start : "";
}

#endif
