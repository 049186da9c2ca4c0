/* Unicode and patterns. A column of text comes as two tensors: bytes, and their offsets. */
#include "bind/binding.h"

#include "text/text.h"

#include <utf8proc.h>

/* core.fold(text). Bytes that are not UTF-8 are left as they are. */
static int fold(lm_call *call) {
    lua_State *L = call->L;
    const utf8proc_option_t options =
        UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE;
    size_t size;
    const utf8proc_uint8_t *text = (const utf8proc_uint8_t *)luaL_checklstring(L, 1, &size);
    const utf8proc_ssize_t count = utf8proc_decompose(text, (ssize_t)size, NULL, 0, options);
    lua_settop(L, 1);
    if (count <= 0)
        return 1;
    utf8proc_int32_t *points = lua_newuserdata(L, ((size_t)count + 1) * sizeof *points);
    utf8proc_decompose(text, (ssize_t)size, points, count, options);
    utf8proc_ssize_t kept = 0;
    for (utf8proc_ssize_t i = 0; i < count; i++)
        if (points[i] > ' ' && utf8proc_category(points[i]) != UTF8PROC_CATEGORY_ZS)
            points[kept++] = points[i];
    kept -= kept > 1 && points[kept - 1] == '.';
    lua_pushlstring(L, (const char *)points, (size_t)utf8proc_reencode(points, kept, 0));
    return 1;
}

static int push_pieces(lm_call *call, lm_pieces pieces) {
    lm_push_tensor(call, pieces.texts.bytes);
    lm_push_tensor(call, pieces.texts.offsets);
    lm_push_tensor(call, pieces.rows);
    return 3;
}

static lm_texts texts_argument(lm_call *call) {
    return (lm_texts){lm_tensor_argument(call, 1), lm_tensor_argument(call, 2)};
}

/* core.recode_text(bytes, offsets, how) */
static int recode_text(lm_call *call) {
    static const char *const ways[] = {"lower", "casefold", "NFC", "NFD", "NFKC", "NFKD", NULL};
    const lm_recoding way = (lm_recoding)luaL_checkoption(call->L, 3, NULL, ways);
    return push_pieces(call, lm_recode(call->context, texts_argument(call), way));
}

/* core.cut_text(bytes, offsets, into) */
static int cut_text(lm_call *call) {
    static const char *const ways[] = {"strip", "code_points", "words", "characters", NULL};
    static lm_pieces (*const cuts[])(lm_context *, lm_texts) = {lm_strip, lm_code_points, lm_words,
                                                                lm_characters};
    const int way = luaL_checkoption(call->L, 3, NULL, ways);
    return push_pieces(call, cuts[way](call->context, texts_argument(call)));
}

/* core.search_text(bytes, offsets, how, pattern, replacement) */
static int search_text(lm_call *call) {
    static const char *const ways[] = {"first", "all", "split", "replace", NULL};
    const lm_search way = (lm_search)luaL_checkoption(call->L, 3, NULL, ways);
    const char *pattern = lm_string_argument(call, 4, "the pattern"),
               *replacement =
                   way == LM_REPLACE ? lm_string_argument(call, 5, "the replacement") : NULL;
    return push_pieces(
        call, lm_search_text(call->context, texts_argument(call), way, pattern, replacement));
}

const lm_function lm_text_functions[] = {
    {"fold", fold},
    {"recode_text", recode_text},
    {"cut_text", cut_text},
    {"search_text", search_text},
    {NULL},
};
