/* Finding the numbers in a result. */
#include "host/engine.h"

#include <math.h>
#include <stdio.h>

typedef struct key {
    char position[24];
} key;

/* How a path spells a table's field. */
static const char *name_of(const lumet_value *table, size_t field, key *room) {
    if (table->fields[field].name)
        return table->fields[field].name;
    snprintf(room->position, sizeof room->position, "%zu", field);
    return room->position;
}

typedef struct search {
    const lumet_value *found;
    size_t ways;                 /* that the path can be read */
    const lumet_value *farthest; /* that any reading has got to */
    const char *rest;            /* of the path, from there */
} search;

/* A name may hold dots, so each field that starts the path is tried. */
static void follow(const lumet_value *value, const char *path, search *so_far) {
    key room;
    if (path >= so_far->rest)
        so_far->farthest = value, so_far->rest = path;
    for (size_t i = 0; i < value->field_count; i++) {
        if (strcmp(name_of(value, i, &room), path) == 0) {
            so_far->found = &value->fields[i], so_far->ways++;
            return;
        }
    }
    for (size_t i = 0; i < value->field_count; i++) {
        const char *name = name_of(value, i, &room);
        const size_t length = strlen(name);
        if (strncmp(name, path, length) == 0 && path[length] == '.')
            follow(&value->fields[i], path + length + 1, so_far);
    }
}

static search search_for(const lumet_value *value, const char *path) {
    search done = {.farthest = value, .rest = path};
    if (*path)
        follow(value, path, &done);
    else
        done.found = value, done.ways = 1;
    return done;
}

const lumet_value *lumet_value_find(const lumet_value *value, const char *path) {
    if (!value)
        return NULL;
    const search done = search_for(value, path ? path : "");
    return done.ways == 1 ? done.found : NULL;
}

size_t lumet_value_numbers(const lumet_value *value, double *numbers, size_t room) {
    if (!value || value->is_table || value->text)
        return 0;
    const lumet_view *array = &value->array;
    const size_t count = (size_t)lm_product(array->shape, 0, array->rank);
    for (size_t i = 0; i < count && i < room; i++) {
        switch (array->dtype) {
        case LUMET_INT64: numbers[i] = (double)((const int64_t *)array->data)[i]; break;
        case LUMET_UINT64: numbers[i] = (double)((const uint64_t *)array->data)[i]; break;
        case LUMET_FLOAT32: numbers[i] = ((const float *)array->data)[i]; break;
        default: numbers[i] = ((const double *)array->data)[i];
        }
    }
    return count;
}

static const char *push_description(lua_State *L, const lumet_value *value) {
    enum { MOST_SHOWN = 12 };
    if (!value->is_table)
        return value->text ? lua_pushliteral(L, "text")
               : value->array.rank == 0
                   ? lua_pushliteral(L, "a number")
                   : lua_pushfstring(L, "an array of %I numbers",
                                     (lua_Integer)lumet_value_numbers(value, NULL, 0));
    lua_pushstring(L, value->field_count ? "a table of " : "an empty table");
    for (size_t i = 0; i < value->field_count && i <= MOST_SHOWN; i++) {
        lua_pushfstring(L, i == MOST_SHOWN ? "%s..." : "%s'%s'", i ? ", " : "",
                        name_of(value, i, &(key){{0}}));
        lua_concat(L, 2);
    }
    return lua_tostring(L, -1);
}

typedef struct request {
    const lumet_value *result;
    const char *path;
} request;

static void refuse_path(lm_call *call, void *argument) {
    const request *task = argument;
    const char *path = task->path;
    const search done = search_for(task->result, path);
    if (done.ways > 1)
        lm_raise(call, LUMET_EUSAGE,
                 "'%s' leads to %zu parts of the result, since their names hold dots; go one name "
                 "at a time with lumet_value_find",
                 path, done.ways);
    if (done.ways == 0)
        lm_raise(call, LUMET_EUSAGE, "the result has no '%s': in place of '%s' there is %s", path,
                 done.rest, push_description(call->L, done.farthest));
    lm_raise(call, LUMET_EUSAGE, "%s is %s, not one number; %s",
             *path ? lua_pushfstring(call->L, "'%s'", path) : "the result",
             push_description(call->L, done.found),
             done.found->field_count ? "add one of those to the path"
                                     : "read it with lumet_metric_result");
}

lumet_status lumet_metric_result_number(lumet_metric *metric, const char *path, double *number) {
    request task = {.path = path ? path : ""};
    const lumet_status status = lumet_metric_result(metric, &task.result);
    if (lumet_value_numbers(lumet_value_find(task.result, path), number, 1) == 1)
        return LUMET_OK;
    *number = NAN;
    return status == LUMET_OK ? lm_protect(metric->engine, refuse_path, &task) : status;
}
