#include "state/keys.h"

#include "base/hash.h"
#include "exec/evaluate.h"

#include <math.h>

enum { BLOCK = 256, FIRST_CAPACITY = 64, MOST_KEYS = 1 << 30, LEAD = 12 };

void lm_keys_free(lm_heap *heap, lm_keys *keys) {
    lm_free(heap, keys->slots, (size_t)keys->capacity * sizeof(lm_key));
    LM_LIST_FREE(heap, keys->bytes);
    LM_LIST_FREE(heap, keys->ends);
    *keys = (lm_keys){0};
}

LM_INLINE int64_t home_of(const lm_keys *keys, uint64_t bits) {
    return (int64_t)(lm_hash_word(bits) >> (64 - __builtin_ctzll((uint64_t)keys->capacity)));
}

/* The next slot, from `at` on, that has the key's bits or is empty. */
LM_INLINE lm_key *find_slot(const lm_keys *keys, lm_key key, int64_t at) {
    for (;; at++) {
        lm_key *slot = &keys->slots[at & (keys->capacity - 1)];
        if ((slot->bits == key.bits && slot->kind == key.kind) || slot->id == 0)
            return slot;
    }
}

/* A small table is kept emptier, since each collision is a branch that nobody can predict. */
static bool make_room(lm_context *context, lm_keys *keys, int64_t more) {
    enum { SMALL = 1 << 14 };
    const int64_t needed = keys->count + more;
    lm_keys grown = {.capacity = lm_max(keys->capacity, FIRST_CAPACITY)};
    while (grown.capacity < (needed < SMALL ? 4 : 2) * needed)
        grown.capacity *= 2;
    if (grown.capacity == keys->capacity)
        return true;
    if (needed > MOST_KEYS)
        return LM_FAIL(&context->error, LUMET_EVALUE, "there are over %d different keys",
                       MOST_KEYS);
    if (!(grown.slots = lm_allocate(&context->heap, (size_t)grown.capacity * sizeof(lm_key))))
        return false;
    memset(grown.slots, 0, (size_t)grown.capacity * sizeof(lm_key));
    for (const lm_key *old = keys->slots; old && old < keys->slots + keys->capacity; old++) {
        int64_t at = home_of(&grown, old->bits);
        while (old->id && grown.slots[at].id)
            at = (at + 1) & (grown.capacity - 1);
        if (old->id)
            grown.slots[at] = *old;
    }
    lm_free(&context->heap, keys->slots, (size_t)keys->capacity * sizeof(lm_key));
    keys->slots = grown.slots, keys->capacity = grown.capacity;
    return true;
}

LM_INLINE int64_t claim(lm_keys *keys, lm_key *slot, lm_key key) {
    if (slot->id == 0) {
        *slot = (lm_key){key.bits, (uint32_t)++keys->count, key.kind};
        keys->kinds |= 1U << key.kind;
    }
    return slot->id - 1;
}

LM_INLINE lm_key key_of(lumet_dtype lane, uint64_t bits) {
    if (lane != LUMET_FLOAT64)
        return (lm_key){bits, 0, lane == LUMET_UINT64 && bits > INT64_MAX};
    double value;
    memcpy(&value, &bits, sizeof value);
    if (value >= -0x1p63 && value < 0x1p63 && (double)(int64_t)value == value)
        return (lm_key){(uint64_t)(int64_t)value, 0, LM_KEY_SIGNED};
    if (value >= 0x1p63 && value < 0x1p64)
        return (lm_key){(uint64_t)value, 0, LM_KEY_UNSIGNED};
    return (lm_key){isnan(value) ? INT64_MAX : bits, 0, LM_KEY_REAL};
}

static bool refuse_mixture(lm_context *context) {
    return LM_FAIL(&context->error, LUMET_EVALUE,
                   "the keys have been both numbers and text; use one kind throughout");
}

lm_tensor *lm_number_keys(lm_context *context, lm_keys *keys, lm_tensor *x) {
    if (!lm_compute(context, x) ||
        (x->count > 0 && keys->kinds & 1U << LM_KEY_TEXT && !refuse_mixture(context)))
        return NULL;
    const lumet_dtype dtype = x->view.dtype, lane = lm_is_float(dtype)      ? LUMET_FLOAT64
                                                    : dtype == LUMET_UINT64 ? dtype
                                                                            : LUMET_INT64;
    lm_tensor *ids = lm_empty(context, LUMET_INT64, x->view.rank, x->dims);
    for (int64_t done = 0; ids && done < x->count; done += BLOCK) {
        const int64_t count = lm_min(x->count - done, BLOCK);
        int64_t *const out = (int64_t *)ids->view.data + done;
        if (!make_room(context, keys, count))
            return NULL;
        lm_read(context->kernels, &x->view, done, count, lane, out);
        lm_key block[BLOCK];
        for (int64_t i = 0; i < count; i++) {
            uint64_t bits;
            memcpy(&bits, &out[i], sizeof bits);
            block[i] = key_of(lane, bits);
            out[i] = home_of(keys, block[i].bits);
        }
        for (int64_t i = 0; i < count; i++) {
            lm_prefetch((uintptr_t)&keys->slots[out[lm_min(i + LEAD, count - 1)]]);
            out[i] = claim(keys, find_slot(keys, block[i], out[i]), block[i]);
        }
    }
    if (ids)
        ids->classes = (uint32_t)keys->count;
    return ids;
}

static bool keep_text(lm_heap *heap, lm_keys *keys, const char *text, size_t length) {
    while (keys->bytes.count + length > keys->bytes.capacity)
        if (!lm_list_grow(heap, &keys->bytes.items, &keys->bytes.capacity, 1))
            return false;
    if (!LM_LIST_ROOM(heap, keys->ends))
        return false;
    if (length > 0)
        memcpy(keys->bytes.items + keys->bytes.count, text, length);
    keys->bytes.count += length;
    keys->ends.items[keys->ends.count++] = (int64_t)keys->bytes.count;
    return true;
}

int64_t lm_number_text(lm_context *context, lm_keys *keys, const char *text, size_t length) {
    if ((keys->kinds & ~(1U << LM_KEY_TEXT) && !refuse_mixture(context)) ||
        !make_room(context, keys, 1))
        return -1;
    const lm_key key = {lm_hash_bytes(text, length), 0, LM_KEY_TEXT};
    lm_key *slot = find_slot(keys, key, home_of(keys, key.bits));
    for (size_t size; slot->id; slot = find_slot(keys, key, slot - keys->slots + 1)) {
        const char *known = lm_text_by_id(keys, slot->id - 1, &size);
        if (size == length && memcmp(known, text, length) == 0)
            return slot->id - 1;
    }
    return keep_text(&context->heap, keys, text, length) ? claim(keys, slot, key) : -1;
}

lm_tensor *lm_numbers_by_id(lm_context *context, const lm_keys *keys) {
    static const lumet_dtype dtypes[] = {LUMET_INT64, LUMET_UINT64, LUMET_FLOAT64};
    bool is_real = keys->kinds & 1U << LM_KEY_REAL;
    const bool is_unsigned = keys->kinds & 1U << LM_KEY_UNSIGNED;
    for (int64_t i = 0; is_unsigned && i < keys->capacity; i++)
        is_real |= keys->slots[i].kind == LM_KEY_SIGNED && keys->slots[i].bits > INT64_MAX;
    lm_tensor *numbers =
        lm_empty(context, dtypes[is_real ? LM_KEY_REAL : is_unsigned], 1, &keys->count);
    for (int64_t i = 0; numbers && i < keys->capacity; i++) {
        const lm_key *key = &keys->slots[i];
        if (key->id == 0)
            continue;
        const double whole =
            key->kind == LM_KEY_SIGNED ? (double)(int64_t)key->bits : (double)key->bits;
        memcpy((uint64_t *)numbers->view.data + key->id - 1,
               is_real && key->kind != LM_KEY_REAL ? (const void *)&whole : &key->bits,
               sizeof whole);
    }
    return numbers;
}
