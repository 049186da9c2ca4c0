/* The primitives under lua/lumet/columns. Text comes as two tensors: bytes, and their offsets. */
#include "bind/binding.h"

#include "exec/eager/lists.h"
#include "exec/evaluate.h"

#include <inttypes.h>
#include <limits.h>

/* core.lists(fields): an object, so that `#` works under LuaJIT too. */
static int new_lists(lm_call *call) {
    call->binding->has_lists = true;
    lm_push_object(call, LM_LISTS, sizeof(void *));
    lua_pushvalue(call->L, 1);
    lua_setiuservalue(call->L, -2, 1);
    return 1;
}

/* core.fields_of(value): nil unless it is one of those. */
static int fields_of(lm_call *call) {
    if (!lm_to_object(call, 1, LM_LISTS))
        return 0;
    lua_getiuservalue(call->L, 1, 1);
    return 1;
}

/* core.pack_text(list) */
static int pack_text(lm_call *call) {
    lua_State *L = call->L;
    const int64_t rows = (int64_t)lua_rawlen(L, 1);
    lm_tensor *offsets = lm_empty(call->context, LUMET_INT64, 1, &(int64_t){rows + 1});
    lm_check(call, offsets);
    int64_t *at = offsets->view.data;
    at[0] = 0;
    for (int64_t row = 0; row < rows; row++, lua_pop(L, 1)) {
        if (lua_rawgeti(L, 1, row + 1) != LUA_TSTRING)
            lm_raise(call, LUMET_ESHAPE, "item %" PRId64 " of the text is a %s, not a string",
                     row + 1, luaL_typename(L, -1));
        at[row + 1] = at[row] + (int64_t)lua_rawlen(L, -1);
    }
    lm_tensor *bytes = lm_empty(call->context, LUMET_UINT8, 1, &at[rows]);
    for (int64_t row = 0; bytes && bytes->count > 0 && row < rows; row++, lua_pop(L, 1)) {
        lua_rawgeti(L, 1, row + 1);
        memcpy((char *)bytes->view.data + at[row], lua_tostring(L, -1),
               (size_t)(at[row + 1] - at[row]));
    }
    return lm_push_tensor(call, bytes) + lm_push_tensor(call, offsets);
}

const char *lm_texts_argument(lm_call *call, int index, lm_offsets *offsets) {
    const lm_tensor *bytes = lm_dense(call->context, lm_tensor_argument(call, index), LUMET_UINT8);
    lm_check(call, bytes && lm_read_offsets(call->context, lm_tensor_argument(call, index + 1),
                                            bytes->count, offsets));
    return bytes->count > 0 ? bytes->view.data : "";
}

/* core.unpack_text(bytes, offsets) */
static int unpack_text(lm_call *call) {
    lm_offsets texts;
    const char *bytes = lm_texts_argument(call, 1, &texts);
    lua_createtable(call->L, (int)lm_min(texts.rows, INT_MAX), 0);
    for (int64_t row = 0; row < texts.rows; row++) {
        lua_pushlstring(call->L, bytes + texts.at[row],
                        (size_t)(texts.at[row + 1] - texts.at[row]));
        lua_rawseti(call->L, -2, row + 1);
    }
    return 1;
}

/* core.ranges(starts, lengths, step) */
static int ranges(lm_call *call) {
    lm_tensor *starts = lm_optional_tensor(call, 1), *lengths = lm_tensor_argument(call, 2);
    return lm_push_tensor(
        call, lm_ranges(call->context, starts, lengths, lm_integer_argument(call, 3, "the step")));
}

static lm_sequences sequences_argument(lm_call *call, int first) {
    return (lm_sequences){lm_tensor_argument(call, first), lm_optional_tensor(call, first + 1),
                          lm_tensor_argument(call, first + 2), lm_optional_tensor(call, first + 3)};
}

/* core.compare_sequences(how, orders, ...), with the four fields of each lm_sequences. */
static int compare_sequences(lm_call *call) {
    static const char *const ways[] = {"edit_distance", "edit_counts",   "lcs_length",
                                       "lcs_mask",      "ngram_overlap", NULL};
    const lm_comparison way = (lm_comparison)luaL_checkoption(call->L, 1, NULL, ways);
    const int64_t orders = lm_integer_argument(call, 2, "n");
    const lm_sequences a = sequences_argument(call, 3), b = sequences_argument(call, 7);
    return lm_push_tensor(call, lm_compare_sequences(call->context, way, a, b, orders));
}

/* core.segment_extremes(values, ids, length, is_max) */
static int segment_extremes(lm_call *call) {
    lm_tensor *values = lm_tensor_argument(call, 1), *ids = lm_tensor_argument(call, 2);
    return lm_push_tensor(call, lm_find_segment_extremes(call->context, values, ids,
                                                         lm_integer_argument(call, 3, "the length"),
                                                         lua_toboolean(call->L, 4)));
}

const lm_function lm_column_functions[] = {
    {"lists", new_lists},
    {"fields_of", fields_of},
    {"pack_text", pack_text},
    {"unpack_text", unpack_text},
    {"ranges", ranges},
    {"compare_sequences", compare_sequences},
    {"segment_extremes", segment_extremes},
    {NULL},
};
