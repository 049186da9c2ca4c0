/* Lua's headers. The binding is written for 5.4; this gives LuaJIT the calls that it lacks. */
#ifndef LM_RUNTIME_H
#define LM_RUNTIME_H

#include <lauxlib.h>
#include <lua.h>
#include <stdbool.h>
#include <stdint.h>

#if LUA_VERSION_NUM == 504

enum { LM_LUAJIT = false };

#define lm_dump(L, writer, data) lua_dump(L, writer, data, false)

static inline void lm_allow_compiling(lua_State *L, bool allowed) {
    (void)L, (void)allowed;
}

#elif LUA_VERSION_NUM == 501

#include <luajit.h>
#include <math.h>

enum { LM_LUAJIT = true };

/* Compiled code calls no hooks, so nothing could stop it. */
static inline void lm_allow_compiling(lua_State *L, bool allowed) {
    luaJIT_setmode(L, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_FLUSH);
    luaJIT_setmode(L, 0, LUAJIT_MODE_ENGINE | (allowed ? LUAJIT_MODE_ON : LUAJIT_MODE_OFF));
}

static inline int lua_absindex(lua_State *L, int index) {
    return index > 0 || index <= LUA_REGISTRYINDEX ? index : lua_gettop(L) + index + 1;
}

static inline lua_Integer lm_to_whole(lua_State *L, int index, int *is_whole) {
    const double real = lua_tonumber(L, index);
    *is_whole = lua_type(L, index) == LUA_TNUMBER && real == floor(real) && fabs(real) < 0x1p63;
    return *is_whole ? (lua_Integer)real : 0;
}

static inline int lua_isinteger(lua_State *L, int index) {
    int is_whole;
    const lua_Integer whole = lm_to_whole(L, index, &is_whole);
    return is_whole && (whole != 0 || !signbit(lua_tonumber(L, index))) &&
           fabs((double)whole) <= 0x1p53;
}

/* User values lie in the userdata's environment table. */
static inline void *lua_newuserdatauv(lua_State *L, size_t size, int values) {
    void *block = lua_newuserdata(L, size);
    if (values > 0) {
        lua_createtable(L, values, 0);
        lua_setfenv(L, -2);
    }
    return block;
}

static inline void lua_getiuservalue(lua_State *L, int index, int which) {
    lua_getfenv(L, index);
    lua_rawgeti(L, -1, which);
    lua_remove(L, -2);
}

static inline void lua_setiuservalue(lua_State *L, int index, int which) {
    lua_getfenv(L, index);
    lua_insert(L, -2);
    lua_rawseti(L, -2, which);
    lua_pop(L, 1);
}

static inline int lm_raw_item(lua_State *L, int index, lua_Integer position) {
    lua_rawgeti(L, index, (int)position);
    return lua_type(L, -1);
}

static inline int lm_raw_field(lua_State *L, int index) {
    lua_rawget(L, index);
    return lua_type(L, -1);
}

static inline int lm_typed_field(lua_State *L, int index) {
    lua_gettable(L, index);
    return lua_type(L, -1);
}

#define lua_gettable lm_typed_field
#define lua_rawgeti lm_raw_item
#define lua_rawget lm_raw_field
#define lua_rawseti(L, index, position) lua_rawseti(L, index, (int)(position))
#define lm_dump lua_dump
#define lua_rawlen lua_objlen
#define lua_tointegerx lm_to_whole
#define luaL_checkversion(L) ((void)(L))

#else
#error "lumet needs Lua 5.4 or LuaJIT 2.1"
#endif

#endif
