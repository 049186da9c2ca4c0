/* A host's functions, for scripts to call. */
#include "host/engine.h"

/* Replying makes no Lua call, so that no error can jump over the host's frames. */
struct lumet_reply {
    lm_call *call;
    enum { NOTHING, NUMBER, ARRAY, TEXT, FAILURE } kind;
    double number;
    lm_tensor *tensor; /* an array, or a text's bytes */
    lm_error error;
};

void lumet_reply_number(lumet_reply *reply, double number) {
    if (reply->kind != FAILURE)
        reply->kind = NUMBER, reply->number = number;
}

void lumet_reply_array(lumet_reply *reply, const lumet_view *array) {
    if (reply->kind == FAILURE)
        return;
    lm_reclaim_modes(reply->call->binding);
    reply->tensor = lm_copy_from_host(reply->call->context, array);
    lm_lend_modes(reply->call->binding);
    reply->kind = reply->tensor ? ARRAY : FAILURE;
    if (!reply->tensor)
        reply->error = reply->call->context->error;
}

void lumet_reply_text(lumet_reply *reply, const char *text) {
    const int64_t size = (int64_t)strlen(text) + 1;
    lumet_reply_array(reply, &(lumet_view){(void *)text, LUMET_UINT8, 1, &size});
    if (reply->kind == ARRAY)
        reply->kind = TEXT;
}

void lumet_reply_error(lumet_reply *reply, const char *message) {
    if (reply->kind != FAILURE)
        lm_set_error(&reply->error, LUMET_ESCRIPT, "%s", message);
    reply->kind = FAILURE;
}

typedef struct definition {
    lumet_engine *engine;
    lumet_function *function;
    void *user;
    const char *name; /* only while it is being defined */
} definition;

static void push_reply(lm_call *call, const lumet_reply *reply) {
    switch (reply->kind) {
    case NOTHING: lua_pushnil(call->L); break;
    case NUMBER: lua_pushnumber(call->L, reply->number); break;
    case TEXT: lua_pushstring(call->L, reply->tensor->view.data); break;
    case ARRAY:
        lm_note_constant(call, reply->tensor);
        lm_push_result(call, reply->tensor);
        break;
    case FAILURE: lm_raise(call, reply->error.status, "%s", reply->error.message);
    }
}

/* native(arguments), for host.define. */
static int call_host(lua_State *L) {
    const definition *defined = lua_touserdata(L, lua_upvalueindex(1));
    lm_call call = lm_begin_call(L, defined->engine->binding, NULL);
    const lumet_value *arguments = lm_convert_value(&call);
    lumet_reply reply = {&call};
    lm_lend_modes(call.binding);
    defined->function(defined->user, arguments->fields, arguments->field_count, &reply);
    lm_reclaim_modes(call.binding);
    call.given_scalar_tensor = false;
    push_reply(&call, &reply);
    lm_end_call(&call);
    return 1;
}

static int is_lowering(lua_State *L) {
    const lm_context *context = lua_touserdata(L, lua_upvalueindex(1));
    lua_pushboolean(L, context->lowering.is_on);
    return 1;
}

static void run_define(lm_call *call, void *argument) {
    const definition *task = argument;
    lua_State *L = call->L;
    lm_push_host_function(task->engine, "define");
    lua_pushstring(L, task->name);
    *(definition *)lua_newuserdata(L, sizeof *task) = *task;
    lua_pushcclosure(L, call_host, 1);
    lua_pushlightuserdata(L, call->context);
    lua_pushcclosure(L, is_lowering, 1);
    lua_call(L, 3, 0);
}

lumet_status lumet_define_function(lumet_engine *engine, const char *name, lumet_function *function,
                                   void *user) {
    return lm_protect(engine, run_define, &(definition){engine, function, user, name});
}
