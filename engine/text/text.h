/* Operations on a column of UTF-8 text. Each turns every row into some pieces, on all threads. */
#ifndef LM_TEXT_H
#define LM_TEXT_H

#include "exec/eager/lists.h"

#include <string.h>

/* Texts end to end, and where each starts. */
typedef struct lm_texts {
    lm_tensor *bytes, *offsets;
} lm_texts;

typedef struct lm_pieces {
    lm_texts texts;  /* `bytes` is NULL after a failure */
    lm_tensor *rows; /* the offsets of each row's pieces */
} lm_pieces;

/* unicode.c. One piece for each row. */
typedef enum lm_recoding { LM_LOWER, LM_CASEFOLD, LM_NFC, LM_NFD, LM_NFKC, LM_NFKD } lm_recoding;
lm_pieces lm_recode(lm_context *context, lm_texts texts, lm_recoding recoding);
lm_pieces lm_strip(lm_context *context, lm_texts texts);
/* The pieces' items are int32, and not bytes. */
lm_pieces lm_code_points(lm_context *context, lm_texts texts);
/* A piece for each run between white space, which is what Python takes it to be. */
lm_pieces lm_words(lm_context *context, lm_texts texts);
lm_pieces lm_characters(lm_context *context, lm_texts texts);

/* patterns.c. `replacement` is for LM_REPLACE. */
typedef enum lm_search { LM_FIND_FIRST, LM_FIND_ALL, LM_SPLIT, LM_REPLACE } lm_search;
lm_pieces lm_search_text(lm_context *context, lm_texts texts, lm_search search, const char *pattern,
                         const char *replacement);

/* pieces.c. What those are made of. */

/* What one task has written. After a `fault`, more is ignored. */
typedef struct lm_writer {
    char *bytes;
    int64_t *ends;
    size_t size, capacity, count, ends_capacity;
    const char *fault;
    struct lm_piecework *job;
} lm_writer;

/* Writes one row's pieces. The text is sound UTF-8, and `worker` is below the context's threads. */
typedef void lm_text_step(void *settings, int worker, const char *text, size_t size,
                          lm_writer *out);

lm_pieces lm_make_pieces(lm_context *context, lm_texts texts, lm_text_step *step, void *settings,
                         lumet_dtype items);

bool lm_grow_writer(lm_writer *out, size_t bytes, size_t pieces);

/* Makes room for so many more bytes and pieces. */
LM_INLINE bool lm_reserve_pieces(lm_writer *out, size_t bytes, size_t pieces) {
    return (out->size + bytes <= out->capacity && out->count + pieces <= out->ends_capacity) ||
           lm_grow_writer(out, bytes, pieces);
}

LM_INLINE bool lm_reserve(lm_writer *out, size_t bytes) {
    return lm_reserve_pieces(out, bytes, 1);
}

LM_INLINE void lm_write(lm_writer *out, const void *bytes, size_t size) {
    if (lm_reserve(out, size)) {
        memcpy(out->bytes + out->size, bytes, size);
        out->size += size;
    }
}

LM_INLINE void lm_end_piece(lm_writer *out) {
    if (lm_reserve(out, 0))
        out->ends[out->count++] = (int64_t)out->size;
}

/* The size of the character that starts with this byte. */
LM_INLINE size_t lm_character_size(char first) {
    return (uint8_t)first < 0x80 ? 1 : (size_t)__builtin_clz(~((unsigned)(uint8_t)first << 24));
}

#endif
