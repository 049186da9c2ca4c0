/* Unicode, for the library. */
#include "bind/binding.h"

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

const lm_function lm_text_functions[] = {{"fold", fold}, {NULL}};
