/* Letter case, normal forms, white space and characters. Where libraries differ, these follow
 * Python, in which the references for text metrics are written. */
#include "text/text.h"

#include "base/utf8.h"

#include <stdlib.h>
#include <utf8proc.h>

enum { DOTTED_I = 0x130, SIGMA = 0x3a3, FINAL_SIGMA = 0x3c2 };

LM_INLINE int32_t point_at(const char *text) {
    int32_t point = (uint8_t)*text;
    if (point >= 0x80)
        utf8proc_iterate((const uint8_t *)text, -1, &point);
    return point;
}

static const char *previous(const char *at) {
    while (((uint8_t) * --at & 0xc0) == 0x80)
        continue;
    return at;
}

static bool is_case_ignorable(int32_t point) {
    static const int32_t inside_words[] = {'\'',   '.',    ':',    0xb7,   0x387,  0x55f,
                                           0x5f4,  0x2018, 0x2019, 0x2024, 0x2027, 0xfe13,
                                           0xfe52, 0xfe55, 0xff07, 0xff0e, 0xff1a};
    for (size_t i = 0; i < LM_LENGTH(inside_words); i++)
        if (point == inside_words[i])
            return true;
    const utf8proc_category_t category = utf8proc_category(point);
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
           category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
           category == UTF8PROC_CATEGORY_SK;
}

static bool is_cased(int32_t point) {
    return utf8proc_islower(point) || utf8proc_isupper(point) ||
           (utf8proc_category(point) >= UTF8PROC_CATEGORY_LU &&
            utf8proc_category(point) <= UTF8PROC_CATEGORY_LT);
}

/* Unicode's Final_Sigma: a letter with case comes before it, and none after. */
static bool ends_word(const char *start, const char *at, const char *end) {
    const char *before = at, *after = at + lm_character_size(*at);
    while (before > start && is_case_ignorable(point_at(previous(before))))
        before = previous(before);
    while (after < end && is_case_ignorable(point_at(after)))
        after += lm_character_size(*after);
    return before > start && is_cased(point_at(previous(before))) &&
           !(after < end && is_cased(point_at(after)));
}

static void lower(void *settings LM_UNUSED, int worker LM_UNUSED, const char *text, size_t size,
                  lm_writer *out) {
    if (!lm_reserve(out, 2 * size))
        return;
    char *into = out->bytes + out->size;
    for (const char *at = text, *end = text + size; at < end; at += lm_character_size(*at)) {
        const size_t plain = lm_ascii_length(at, (size_t)(end - at));
        for (size_t i = 0; i < plain; i++)
            into[i] = (char)(at[i] >= 'A' && at[i] <= 'Z' ? at[i] - 'A' + 'a' : at[i]);
        into += plain;
        if ((at += plain) == end)
            break;
        int32_t point = point_at(at);
        if (point == DOTTED_I)
            *into++ = 'i', point = 0x307;
        point = point == SIGMA && ends_word(text, at, end) ? FINAL_SIGMA : utf8proc_tolower(point);
        into += utf8proc_encode_char(point, (uint8_t *)into);
    }
    out->size = (size_t)(into - out->bytes);
    lm_end_piece(out);
}

static void normalize(void *settings, int worker, const char *text, size_t size, lm_writer *out) {
    const utf8proc_option_t options = *(const utf8proc_option_t *)settings;
    const bool is_ascii = lm_ascii_length(text, size) == size;
    if (is_ascii && options & UTF8PROC_CASEFOLD) {
        lower(NULL, worker, text, size, out);
        return;
    }
    uint8_t *mapped = NULL;
    const utf8proc_ssize_t length =
        is_ascii ? (utf8proc_ssize_t)size
                 : utf8proc_map((const uint8_t *)text, (utf8proc_ssize_t)size, &mapped, options);
    if (length < 0)
        out->fault = utf8proc_errmsg(length);
    else
        lm_write(out, is_ascii ? text : (const char *)mapped, (size_t)length);
    lm_end_piece(out);
    free(mapped);
}

lm_pieces lm_recode(lm_context *context, lm_texts texts, lm_recoding recoding) {
    static const utf8proc_option_t options[] = {
        [LM_CASEFOLD] = UTF8PROC_CASEFOLD,
        [LM_NFC] = UTF8PROC_STABLE | UTF8PROC_COMPOSE,
        [LM_NFD] = UTF8PROC_STABLE | UTF8PROC_DECOMPOSE,
        [LM_NFKC] = UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT,
        [LM_NFKD] = UTF8PROC_STABLE | UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT};
    return lm_make_pieces(context, texts, recoding == LM_LOWER ? lower : normalize,
                          (void *)&options[recoding], LUMET_UINT8);
}

LM_INLINE bool is_space(const char *at) {
    const uint8_t first = (uint8_t)*at;
    if (first < 0x80)
        return (first >= 0x1c && first <= ' ') || (first >= '\t' && first <= '\r');
    if (first != 0xc2 && (first < 0xe1 || first > 0xe3))
        return false;
    const int32_t point = point_at(at);
    const utf8proc_category_t category = utf8proc_category(point);
    return point == 0x85 || (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

static void strip(void *settings LM_UNUSED, int worker LM_UNUSED, const char *text, size_t size,
                  lm_writer *out) {
    const char *end = text + size;
    while (text < end && is_space(text))
        text += lm_character_size(*text);
    while (text < end && is_space(previous(end)))
        end = previous(end);
    lm_write(out, text, (size_t)(end - text));
    lm_end_piece(out);
}

lm_pieces lm_strip(lm_context *context, lm_texts texts) {
    return lm_make_pieces(context, texts, strip, NULL, LUMET_UINT8);
}

/* With no branch on where words end, since nobody can predict that. */
static void words(void *settings LM_UNUSED, int worker LM_UNUSED, const char *text, size_t size,
                  lm_writer *out) {
    const uint64_t ascii_spaces = UINT64_C(0x1f0003e00);
    if (!lm_reserve_pieces(out, size + 1, size / 2 + 1))
        return;
    char *const bytes = out->bytes;
    int64_t *const ends = out->ends;
    size_t written = out->size, count = out->count, was_in_word = 0;
    for (const char *at = text, *end = text + size; at < end; at++) {
        const uint8_t byte = (uint8_t)*at;
        size_t is_in_word = (size_t)(byte > ' ') | (~ascii_spaces >> (byte & 63) & 1);
        if ((byte == 0xc2 || (byte >= 0xe1 && byte <= 0xe3)) && is_space(at))
            is_in_word = 0, at += lm_character_size(*at) - 1;
        bytes[written] = (char)byte, ends[count] = (int64_t)written;
        written += is_in_word, count += was_in_word & ~is_in_word;
        was_in_word = is_in_word;
    }
    ends[count] = (int64_t)written;
    out->size = written, out->count = count + was_in_word;
}

lm_pieces lm_words(lm_context *context, lm_texts texts) {
    return lm_make_pieces(context, texts, words, NULL, LUMET_UINT8);
}

static void characters(void *settings LM_UNUSED, int worker LM_UNUSED, const char *text,
                       size_t size, lm_writer *out) {
    for (const char *at = text; at < text + size; at += lm_character_size(*at)) {
        lm_write(out, at, lm_character_size(*at));
        lm_end_piece(out);
    }
}

lm_pieces lm_characters(lm_context *context, lm_texts texts) {
    return lm_make_pieces(context, texts, characters, NULL, LUMET_UINT8);
}

static void code_points(void *settings LM_UNUSED, int worker LM_UNUSED, const char *text,
                        size_t size, lm_writer *out) {
    if (!lm_reserve(out, size * sizeof(int32_t)))
        return;
    int32_t *const first = (int32_t *)(out->bytes + out->size), *into = first;
    for (const char *at = text; at < text + size; at += lm_character_size(*at))
        *into++ = point_at(at);
    out->size += (size_t)(into - first) * sizeof *into;
    lm_end_piece(out);
}

lm_pieces lm_code_points(lm_context *context, lm_texts texts) {
    return lm_make_pieces(context, texts, code_points, NULL, LUMET_INT32);
}
