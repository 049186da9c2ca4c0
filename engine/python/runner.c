/* The class _native.Runner, of which lumet.Metric is a subclass, and the module around it.
 * Pickles hold its name. */
#include "python/native.h"

#include "host/terminal.h"

lm_imports lm_python;

static PyObject *finish(lm_runner *self, lumet_status status) {
    return lm_leave(self, lm_succeeded(self, status) ? Py_NewRef(Py_None) : NULL);
}

static bool load_member(lm_runner *self, PyObject *script, lumet_metric **member) {
    const char *name, *source;
    return PyArg_ParseTuple(script, "sz", &name, &source) &&
           lm_succeeded(
               self, source ? lumet_metric_load_source(self->engine->native, name, source, member)
                            : lumet_metric_load(self->engine->native, name, member));
}

static PyObject *list_of_texts(const char *const *texts, size_t count) {
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *text = PyUnicode_DecodeUTF8(texts[i], (Py_ssize_t)strlen(texts[i]), "replace");
        if (!text || PyList_SetItem(list, (Py_ssize_t)i, text) < 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *describe_metric(lm_runner *self, lumet_metric *metric) {
    const lumet_description *about;
    if (!lm_succeeded(self, lumet_metric_describe(metric, &about)))
        return NULL;
    return Py_BuildValue("zzzzNNLNNNN", about->label, about->name, about->source, about->better,
                         PyBool_FromLong(about->is_loss), PyBool_FromLong(about->batch_dependent),
                         (long long)about->rows, PyBool_FromLong(about->has_state),
                         list_of_texts(about->inputs, 2 * about->input_count),
                         list_of_texts(about->classes, about->class_count),
                         PyBool_FromLong(about->classes_are_numbers));
}

static PyObject *load_members(lm_runner *self, PyObject *scripts, bool as_collection) {
    const Py_ssize_t count = PyTuple_Size(scripts);
    lumet_metric **members = (lumet_metric **)PyMem_Calloc((size_t)count + 1, sizeof(void *));
    if (!members)
        return PyErr_NoMemory();
    PyObject *described = PyList_New(count);
    for (Py_ssize_t i = 0; described && i < count; i++) {
        PyObject *about = load_member(self, PyTuple_GetItem(scripts, i), &members[i])
                              ? describe_metric(self, members[i])
                              : NULL;
        if (!about || PyList_SetItem(described, i, about) < 0)
            Py_CLEAR(described);
    }
    if (described && count == 1 && !as_collection)
        self->metric = members[0], members[0] = NULL;
    else if (described && !lm_succeeded(self, lumet_metric_collect(self->engine->native, members,
                                                                   (size_t)count, &self->metric)))
        Py_CLEAR(described);
    for (Py_ssize_t i = 0; i < count; i++)
        lumet_metric_free(members[i]);
    PyMem_Free((void *)members);
    return described;
}

static void leave_engine(lm_runner *self) {
    if (self->engine) {
        self->engine->runners--;
        lm_drop(self->engine, self->metric, NULL);
    }
    self->metric = NULL;
    Py_CLEAR(self->engine);
}

/* _open(engine, scripts, as_collection): each one described. */
static PyObject *open_scripts(lm_runner *self, PyObject *arguments) {
    PyObject *engine, *scripts;
    int as_collection;
    if (!PyArg_ParseTuple(arguments, "O!O!p", lm_python.engine, &engine, &PyTuple_Type, &scripts,
                          &as_collection))
        return NULL;
    if (self->engine)
        return PyErr_Format(PyExc_RuntimeError, "this metric has already been made");
    self->engine = (lm_engine *)Py_NewRef(engine);
    self->engine->runners++;
    PyObject *described =
        lm_enter(self, false) ? lm_leave(self, load_members(self, scripts, as_collection)) : NULL;
    if (!described)
        leave_engine(self);
    return described;
}

static void deallocate(lm_runner *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    leave_engine(self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

static bool gather(lm_inputs *batch, PyObject *const *values, Py_ssize_t positional,
                   PyObject *keywords) {
    static const char *const names[] = {"y_true", "y_pred", "sample_weight"};
    if (positional > 3)
        return PyErr_Format(PyExc_TypeError, "after sample_weight, inputs go by name");
    for (Py_ssize_t i = 0; i < positional; i++)
        if (!lm_add_input(batch, names[i], values[i]))
            return false;
    for (Py_ssize_t i = 0; keywords && i < PyTuple_Size(keywords); i++) {
        const char *name = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(keywords, i), NULL);
        for (Py_ssize_t k = 0; name && k < positional; k++)
            if (strcmp(name, names[k]) == 0)
                return PyErr_Format(PyExc_TypeError, "%s is given twice", name);
        if (!lm_add_input(batch, name, values[positional + i]))
            return false;
    }
    return true;
}

typedef lumet_status feeder(lumet_metric *metric, const lumet_input *inputs, size_t count);

static inline PyObject *feed(feeder *call, lm_runner *self, PyObject *const *values,
                             Py_ssize_t positional, PyObject *keywords) {
    PyObject *result = NULL;
    lm_inputs batch;
    batch.count = 0, batch.elements = 0;
    if (gather(&batch, values, positional, keywords) &&
        lm_enter(self, batch.elements > LM_LENGTHY_ELEMENTS))
        result = finish(self, call(self->metric, batch.inputs, batch.count));
    lm_release_inputs(&batch);
    return result;
}

static PyObject *update(lm_runner *self, PyObject *const *values, Py_ssize_t positional,
                        PyObject *keywords) {
    return feed(lumet_metric_update, self, values, positional, keywords);
}

static PyObject *preview(lm_runner *self, PyObject *const *values, Py_ssize_t positional,
                         PyObject *keywords) {
    return feed(lumet_metric_preview, self, values, positional, keywords);
}

static PyObject *read_result(lm_runner *self,
                             lumet_status (*call)(lumet_metric *, const lumet_value **)) {
    const lumet_value *value;
    if (!lm_enter(self, true))
        return NULL;
    return lm_leave(self,
                    lm_succeeded(self, call(self->metric, &value)) ? lm_to_python(value) : NULL);
}

static PyObject *result(lm_runner *self, PyObject *Py_UNUSED(nothing)) {
    return read_result(self, lumet_metric_result);
}

static PyObject *result_so_far(lm_runner *self, PyObject *Py_UNUSED(nothing)) {
    return read_result(self, lumet_metric_result_so_far);
}

static PyObject *reads(lm_runner *self, PyObject *name) {
    const char *text = PyUnicode_AsUTF8AndSize(name, NULL);
    int found;
    if (!text || !lm_enter(self, false))
        return NULL;
    const bool asked = lm_succeeded(self, lumet_metric_reads(self->metric, text, &found));
    return lm_leave(self, asked ? PyBool_FromLong(found) : NULL);
}

static PyObject *set_training(lm_runner *self, PyObject *training) {
    return lm_enter(self, false)
               ? finish(self, lumet_metric_set_training(self->metric, training == Py_True))
               : NULL;
}

static PyObject *reset(lm_runner *self, PyObject *Py_UNUSED(nothing)) {
    return lm_enter(self, false) ? finish(self, lumet_metric_reset(self->metric)) : NULL;
}

static PyObject *describe(lm_runner *self, PyObject *Py_UNUSED(nothing)) {
    return lm_enter(self, false) ? lm_leave(self, describe_metric(self, self->metric)) : NULL;
}

static PyObject *save_bytes(lm_runner *self, PyObject *Py_UNUSED(nothing)) {
    const void *bytes;
    size_t size;
    if (!lm_enter(self, true))
        return NULL;
    const bool saved = lm_succeeded(self, lumet_metric_save_bytes(self->metric, &bytes, &size));
    return lm_leave(self, saved ? PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size) : NULL);
}

/* _load_bytes(bytes, merge) */
static PyObject *load_bytes(lm_runner *self, PyObject *arguments) {
    Py_buffer bytes;
    int merging;
    if (!PyArg_ParseTuple(arguments, "y*p", &bytes, &merging))
        return NULL;
    PyObject *done =
        lm_enter(self, true)
            ? finish(self, lumet_metric_load_bytes(self->metric, bytes.buf, (size_t)bytes.len,
                                                   merging ? LUMET_MERGE : LUMET_REPLACE))
            : NULL;
    PyBuffer_Release(&bytes);
    return done;
}

/* _save(path), with the path as bytes */
static PyObject *save(lm_runner *self, PyObject *arguments) {
    const char *path;
    return PyArg_ParseTuple(arguments, "y", &path) && lm_enter(self, true)
               ? finish(self, lumet_metric_save_state(self->metric, path))
               : NULL;
}

/* _load(path, merge) */
static PyObject *load(lm_runner *self, PyObject *arguments) {
    const char *path;
    int merging;
    return PyArg_ParseTuple(arguments, "yp", &path, &merging) && lm_enter(self, true)
               ? finish(self, lumet_metric_load_state(self->metric, path,
                                                      merging ? LUMET_MERGE : LUMET_REPLACE))
               : NULL;
}

/* _reload(source): whether the state was kept. */
static PyObject *reload(lm_runner *self, PyObject *arguments) {
    const char *source;
    int kept;
    if (!PyArg_ParseTuple(arguments, "z", &source) || !lm_enter(self, false))
        return NULL;
    const bool done = lm_succeeded(self, lumet_metric_reload(self->metric, source, &kept));
    return lm_leave(self, done ? PyBool_FromLong(kept) : NULL);
}

/* None, one name, or a tuple of them. The texts last as long as `given`; free the list. */
static bool read_names(PyObject *given, const char **one, const char *const **list, size_t *count) {
    if (!PyTuple_Check(given))
        return given == Py_None || (*one = PyUnicode_AsUTF8AndSize(given, NULL)) != NULL;
    const char **names = PyMem_Calloc((size_t)PyTuple_Size(given) + 1, sizeof *names);
    *list = names;
    for (; names && (Py_ssize_t)*count < PyTuple_Size(given); ++*count) {
        names[*count] = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(given, (Py_ssize_t)*count), NULL);
        if (!names[*count])
            return false;
    }
    return names || PyErr_NoMemory();
}

/* _evaluate(by, ci, baseline, resample, resamples, seed, worst): the runner becomes that
 * evaluation. */
static PyObject *evaluate(lm_runner *self, PyObject *arguments) {
    lumet_plan plan = {sizeof plan};
    PyObject *by, *baseline;
    long long resamples = 0, seed = 0, worst = 0;
    const bool entered =
        PyArg_ParseTuple(arguments, "OdOzLLL", &by, &plan.ci, &baseline, &plan.resample, &resamples,
                         &seed, &worst) &&
        read_names(by, &plan.by, &plan.keys, &plan.key_count) &&
        read_names(baseline, &plan.baseline, &plan.baselines, &plan.baseline_count) &&
        lm_enter(self, false);
    plan.resamples = resamples, plan.seed = seed, plan.worst = worst;
    lumet_metric *evaluation = NULL;
    const lumet_status status =
        entered ? lumet_metric_evaluate(self->metric, &plan, &evaluation) : LUMET_OK;
    PyMem_Free((void *)plan.keys);
    PyMem_Free((void *)plan.baselines);
    if (!entered)
        return NULL;
    if (evaluation) {
        lumet_metric_free(self->metric);
        self->metric = evaluation;
    }
    return finish(self, status);
}

/* _ask(action, request): see lua/lumet/tools/notebook.lua. */
static PyObject *ask(lm_runner *self, PyObject *arguments) {
    lm_question question = {"notebook"};
    const char *answer;
    if (!PyArg_ParseTuple(arguments, "ss", &question.words[0], &question.words[1]) ||
        !lm_enter(self, false))
        return NULL;
    question.metric = self->metric;
    const bool done = lm_succeeded(self, lm_ask_terminal(self->engine->native, question, &answer));
    return lm_leave(self, done ? PyBytes_FromString(answer) : NULL);
}

static PyObject *report_to_python(const lumet_report *report) {
    PyObject *findings = PyList_New((Py_ssize_t)report->count);
    for (size_t i = 0; findings && i < report->count; i++) {
        const lumet_finding *found = &report->findings[i];
        PyObject *item = Py_BuildValue("sss", found->law, found->verdict, found->detail);
        if (!item || PyList_SetItem(findings, (Py_ssize_t)i, item) < 0)
            Py_CLEAR(findings);
    }
    return Py_BuildValue("NsN", PyBool_FromLong(report->passed), report->text, findings);
}

static PyObject *check(lm_runner *self, PyObject *const *values, Py_ssize_t positional,
                       PyObject *keywords) {
    PyObject *found = NULL;
    const lumet_report *report;
    lm_inputs batch;
    batch.count = 0, batch.elements = 0;
    if (gather(&batch, values, positional, keywords) && lm_enter(self, true)) {
        const lumet_status status =
            lumet_metric_check(self->metric, batch.inputs, batch.count, &report);
        found = lm_leave(self, lm_succeeded(self, status) ? report_to_python(report) : NULL);
    }
    lm_release_inputs(&batch);
    return found;
}

#define METHOD(name, function, flags, doc)                                                         \
    { name, (PyCFunction)(void (*)(void))(function), flags, doc }

static PyMethodDef methods[] = {
    METHOD("update", update, METH_FASTCALL | METH_KEYWORDS,
           "update($self, y_true=None, y_pred=None, sample_weight=None, **extra)\n--\n\n"
           "Adds one batch. If it fails, nothing has changed."),
    METHOD("result", result, METH_NOARGS,
           "result($self)\n--\n\nA number, an array, or a dict of those."),
    METHOD("result_so_far", result_so_far, METH_NOARGS,
           "result_so_far($self)\n--\n\nThe result for a progress bar. It does not refuse rows "
           "that are unclear until more have come."),
    METHOD("reads", reads, METH_O,
           "reads($self, name, /)\n--\n\nWhether a script may read this extra input."),
    METHOD("_preview", preview, METH_FASTCALL | METH_KEYWORDS, NULL),
    METHOD("_set_training", set_training, METH_O, NULL),
    METHOD("reset", reset, METH_NOARGS, "reset($self)\n--\n\nForgets every batch."),
    METHOD("save_bytes", save_bytes, METH_NOARGS,
           "save_bytes($self)\n--\n\nWhat save would write."),
    METHOD("_open", open_scripts, METH_VARARGS, NULL),
    METHOD("_describe", describe, METH_NOARGS, NULL),
    METHOD("_load_bytes", load_bytes, METH_VARARGS, NULL),
    METHOD("_save", save, METH_VARARGS, NULL),
    METHOD("_load", load, METH_VARARGS, NULL),
    METHOD("_reload", reload, METH_VARARGS, NULL),
    METHOD("_update_from", lm_update_from, METH_VARARGS, NULL),
    METHOD("_evaluate", evaluate, METH_VARARGS, NULL),
    METHOD("_ask", ask, METH_VARARGS, NULL),
    METHOD("_check", check, METH_FASTCALL | METH_KEYWORDS, NULL),
    METHOD("_derive", lm_derive, METH_VARARGS, NULL),
    METHOD("_forward", lm_forward, METH_VARARGS, NULL),
    METHOD("_pull_back", lm_pull_back, METH_VARARGS, NULL),
    METHOD("_lower", lm_lower_script, METH_VARARGS, NULL),
    METHOD("_absorb", lm_absorb, METH_VARARGS, NULL),
    METHOD("_free_pullback", lm_free_pullback, METH_O, NULL),
    {NULL},
};

static PyObject *import_from(const char *module_name, const char *name) {
    PyObject *module = PyErr_Occurred() ? NULL : PyImport_ImportModule(module_name),
             *found = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return found;
}

__attribute__((visibility("default"))) PyObject *PyInit__native(void);

PyObject *PyInit__native(void) {
    static PyType_Slot slots[] = {
        {Py_tp_dealloc, (void *)deallocate}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec runner = {"lumet._native.Runner", sizeof(lm_runner), 0,
                                 Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "lumet._native", NULL, -1};
    lm_python.ndarray = import_from("numpy", "ndarray");
    lm_python.to_input = import_from("lumet._arrays", "to_input");
    lm_python.input_error = import_from("lumet._errors", "InputError");
    lm_python.from_bytes = import_from("lumet._arrays", "from_bytes");
    lm_python.error_for = import_from("lumet._errors", "error_for");
    lm_python.warning = import_from("lumet._errors", "ScriptWarning");
    PyObject *module = PyErr_Occurred() || !lm_import_numpy() ? NULL : PyModule_Create(&definition),
             *type = module ? PyType_FromSpec(&runner) : NULL;
    lm_python.engine = type ? PyType_FromSpec(&lm_engine_class) : NULL;
    if (!lm_python.engine || PyModule_AddObjectRef(module, "Runner", type) < 0 ||
        PyModule_AddObjectRef(module, "Engine", lm_python.engine) < 0 ||
        PyModule_AddStringConstant(module, "version", lumet_version()) < 0)
        Py_CLEAR(module);
    Py_XDECREF(type);
    return module;
}
