/* The methods of _native.Runner that differentiate, and that lower. The package makes the arrays to
 * be filled. */
#include "python/native.h"

/* The Hessian is asked for under a name that no input can have. */
static void list_derivatives(const lm_inputs *outputs, lumet_derivative *wanted) {
    for (size_t i = 0; i < outputs->count; i++) {
        const lumet_input *output = &outputs->inputs[i];
        const bool second = output->name[0] == '\0';
        wanted[i] = (lumet_derivative){second ? "y_pred" : output->name, 1 + second, output->view};
    }
}

/* _derive(inputs, outputs, summed, wants_value) */
PyObject *lm_derive(lm_runner *self, PyObject *arguments) {
    PyObject *given, *filled, *result = NULL;
    int summed, wants_value = true;
    lm_inputs batch, outputs;
    batch.count = outputs.count = 0, batch.elements = outputs.elements = 0;
    if (PyArg_ParseTuple(arguments, "O!O!p|p", &PyDict_Type, &given, &PyDict_Type, &filled, &summed,
                         &wants_value) &&
        lm_add_inputs(&batch, given) && lm_add_inputs(&outputs, filled) &&
        lm_enter(self, batch.elements > LM_LENGTHY_ELEMENTS)) {
        lumet_derivative wanted[LM_MOST_INPUTS];
        list_derivatives(&outputs, wanted);
        double value = NAN;
        const lumet_status status = (summed ? lumet_loss_derive_sum : lumet_loss_derive)(
            self->metric, batch.inputs, batch.count, wanted, outputs.count,
            wants_value ? &value : NULL);
        result = lm_leave(self, lm_succeeded(self, status) ? PyFloat_FromDouble(value) : NULL);
    }
    lm_release_inputs(&batch);
    lm_release_inputs(&outputs);
    return result;
}

static bool list_names(PyObject *tuple, const char **names) {
    if (PyTuple_Size(tuple) > LM_MOST_INPUTS)
        return PyErr_Format(PyExc_ValueError, "ask for at most %d gradients", LM_MOST_INPUTS);
    for (Py_ssize_t i = 0; i < PyTuple_Size(tuple); i++)
        if (!(names[i] = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(tuple, i), NULL)))
            return false;
    return true;
}

/* _forward(inputs, names): the values and any mask by name, and a handle for the two below. */
PyObject *lm_forward(lm_runner *self, PyObject *arguments) {
    PyObject *given, *tuple, *result = NULL;
    const char *names[LM_MOST_INPUTS];
    lm_inputs batch;
    batch.count = 0, batch.elements = 0;
    if (PyArg_ParseTuple(arguments, "O!O!", &PyDict_Type, &given, &PyTuple_Type, &tuple) &&
        list_names(tuple, names) && lm_add_inputs(&batch, given)) {
        const size_t count = (size_t)PyTuple_Size(tuple);
        lumet_pullback *pullback;
        if (lm_enter(self, batch.elements > LM_LENGTHY_ELEMENTS))
            result = lm_leave(
                self, lm_succeeded(self, lumet_loss_forward(self->metric, batch.inputs, batch.count,
                                                            names, count, &pullback))
                          ? Py_BuildValue("NN", lm_to_python(lumet_pullback_values(pullback)),
                                          PyCapsule_New(pullback, "lumet_pullback", NULL))
                          : NULL);
    }
    lm_release_inputs(&batch);
    return result;
}

/* _pull_back(handle, cotangent, outputs) */
PyObject *lm_pull_back(lm_runner *self, PyObject *arguments) {
    PyObject *handle, *cotangent, *filled, *result = NULL;
    lumet_pullback *pullback;
    lm_inputs seed, outputs;
    seed.count = outputs.count = 0, seed.elements = outputs.elements = 0;
    if (PyArg_ParseTuple(arguments, "OO!O!", &handle, (PyTypeObject *)lm_python.ndarray, &cotangent,
                         &PyDict_Type, &filled) &&
        (pullback = PyCapsule_GetPointer(handle, "lumet_pullback")) &&
        lm_add_input(&seed, "the cotangent", cotangent) && lm_add_inputs(&outputs, filled) &&
        lm_enter(self, outputs.elements > LM_LENGTHY_ELEMENTS)) {
        lumet_derivative wanted[LM_MOST_INPUTS];
        list_derivatives(&outputs, wanted);
        const lumet_status status =
            lumet_pullback_apply(pullback, &seed.inputs[0].view, wanted, outputs.count);
        result = lm_leave(self, lm_succeeded(self, status) ? Py_NewRef(Py_None) : NULL);
    }
    lm_release_inputs(&seed);
    lm_release_inputs(&outputs);
    return result;
}

PyObject *lm_free_pullback(lm_runner *self, PyObject *handle) {
    lumet_pullback *pullback = PyCapsule_GetPointer(handle, "lumet_pullback");
    if (!pullback)
        return NULL;
    lm_drop(self->engine, NULL, pullback);
    PyCapsule_SetName(handle, "freed");
    Py_RETURN_NONE;
}

/* Each is a name, a lumet_dtype, and the bytes of a shape. */
static bool list_placeholders(PyObject *tuple, lm_inputs *batch) {
    if (PyTuple_Size(tuple) > LM_MOST_INPUTS)
        return PyErr_Format(lm_python.input_error, "give at most %d inputs", LM_MOST_INPUTS);
    for (batch->count = 0; batch->count < (size_t)PyTuple_Size(tuple); batch->count++) {
        int64_t *shape = batch->arrays[batch->count].shape;
        const char *name, *lengths;
        Py_ssize_t size;
        int dtype;
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, (Py_ssize_t)batch->count), "siy#", &name,
                              &dtype, &lengths, &size))
            return false;
        if ((size_t)size > sizeof batch->arrays->shape)
            return PyErr_Format(lm_python.input_error, "%s has more than %d axes", name,
                                LUMET_MAX_RANK);
        memcpy(shape, lengths, (size_t)size);
        batch->inputs[batch->count] =
            (lumet_input){name, {NULL, (lumet_dtype)dtype, (int)(size / 8), shape}};
    }
    return true;
}

/* _lower(inputs, reduction, order, names, ids, is_wide): the program, as JSON. */
PyObject *lm_lower_script(lm_runner *self, PyObject *arguments) {
    PyObject *given, *name_tuple, *id_tuple;
    const char *names[LM_MOST_INPUTS], *ids[LM_MOST_INPUTS], *program;
    lumet_lowering lowering = {sizeof lowering, .names = names, .ids = ids};
    lm_inputs batch;
    batch.count = 0;
    if (!PyArg_ParseTuple(arguments, "O!ziO!O!p", &PyTuple_Type, &given, &lowering.reduction,
                          &lowering.order, &PyTuple_Type, &name_tuple, &PyTuple_Type, &id_tuple,
                          &lowering.is_wide) ||
        !list_placeholders(given, &batch) || !list_names(name_tuple, names) ||
        !list_names(id_tuple, ids) || !lm_enter(self, true))
        return NULL;
    lowering.name_count = (size_t)PyTuple_Size(name_tuple);
    lowering.id_count = (size_t)PyTuple_Size(id_tuple);
    const bool done = lm_succeeded(
        self, lumet_metric_lower(self->metric, batch.inputs, batch.count, &lowering, &program));
    return lm_leave(
        self, done ? PyUnicode_DecodeUTF8(program, (Py_ssize_t)strlen(program), "replace") : NULL);
}

/* _absorb(layout, totals), with the totals as the bytes of float64. */
PyObject *lm_absorb(lm_runner *self, PyObject *arguments) {
    const char *layout, *totals;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "sy#", &layout, &totals, &size) || !lm_enter(self, false))
        return NULL;
    const lumet_status status = lumet_metric_absorb(
        self->metric, layout, (const double *)(const void *)totals, (size_t)size / sizeof(double));
    return lm_leave(self, lm_succeeded(self, status) ? Py_NewRef(Py_None) : NULL);
}
