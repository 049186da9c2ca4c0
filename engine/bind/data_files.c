/* lumet.read: whole arrays from files. */
#include "bind/binding.h"

#include "graph/read.h"
#include "io/dataset/dataset.h"

#include <stdlib.h>
#include <string.h>

static const char *label_at(const lm_dataset *data, const lm_field *field, int64_t row) {
    return field->texts
               ? field->texts[row]
               : lm_dataset_classes(data)->sorted[((const int64_t *)field->view.data)[row]].name;
}

/* A column of labels as a tensor of bytes, each label ending in a NUL. */
static lm_tensor *spell_labels(lm_context *context, const lm_dataset *data, const lm_field *field) {
    int64_t size = 0;
    for (int64_t row = 0; row < field->view.shape[0]; row++)
        size += (int64_t)strlen(label_at(data, field, row)) + 1;
    char *bytes = NULL;
    if (!lm_resize(&context->error, &bytes, (size_t)size, 1))
        return NULL;
    char *end = bytes;
    for (int64_t row = 0; row < field->view.shape[0]; row++)
        end = stpcpy(end, label_at(data, field, row)) + 1;
    lm_tensor *tensor = lm_copy(context, &(lumet_view){bytes, LUMET_UINT8, 1, &size}, LUMET_UINT8);
    free(bytes);
    return tensor;
}

/* core.read(path, name). No Lua call is made while the file is open, so nothing can jump past it.
 */
static int read_array(lm_call *call) {
    lm_context *context = call->context;
    const char *path = lm_string_argument(call, 1, "the path");
    const char *name = lua_isnoneornil(call->L, 2) ? NULL : lm_string_argument(call, 2, "the name");
    const lm_wanted wanted = {"name", "lumet.read(path, name)", name, name ? NULL : path,
                              LM_LABELS};
    const lm_data_request request = {
        .files = &path, .file_count = name ? 1 : 0, .wanted = &wanted, .wanted_count = 1};
    lm_dataset *data = lm_dataset_open(&request, context->kernels, &context->error);
    const lm_field *fields = NULL;
    size_t count;
    lm_tensor *tensor = NULL;
    const bool ok = data && lm_dataset_read(data, lm_dataset_rows(data), &fields, &count) &&
                    (!fields->nesting ||
                     LM_FAIL(&context->error, LUMET_EFILE,
                             "%s: it reads arrays and text; give lists and records with --data",
                             path)),
               is_text = ok && (fields->has_names || fields->texts);
    if (ok)
        tensor = is_text ? spell_labels(context, data, fields)
                         : lm_copy(context, &fields->view, fields->view.dtype);
    lm_dataset_close(data);
    if (!is_text || !tensor)
        return lm_push_tensor(call, tensor);
    const char *text = tensor->view.data, *end = text + tensor->count;
    lua_newtable(call->L);
    for (lua_Integer row = 1; text < end; text += strlen(text) + 1) {
        lua_pushstring(call->L, text);
        lua_rawseti(call->L, -2, row++);
    }
    lm_push_column_helper(call, "Text");
    lua_setmetatable(call->L, -2);
    return 1;
}

const lm_function lm_file_functions[] = {{"read", read_array}, {NULL}};
