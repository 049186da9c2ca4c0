/* Python's arrays as lumet's views, with no copy, and lumet's values as Python's. */
#include "python/native.h"

#include "tensor/dlpack.h"
#include "tensor/dtype.h"

/* The buffer protocol would do, but takes a tenth of a small update. */
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

bool lm_import_numpy(void) {
    return PyArray_ImportNumPyAPI() == 0;
}

/* From the DLPack 1.3 specification. */
typedef struct dl_exchange {
    uint32_t major, minor;
    void *older, *others[3];
    int (*view_of)(void *object, lm_dl_tensor *out);
} dl_exchange;

static int code_of(char kind) {
    switch (kind) {
    case 'i': return LM_DL_INT;
    case 'u': return LM_DL_UINT;
    case 'f': return LM_DL_FLOAT;
    case 'b': return LM_DL_BOOL;
    default: return -1;
    }
}

/* These two give false, with no exception, for what they cannot read as it lies. */
static bool view_array(PyObject *object, lm_array *array, lumet_view *view) {
    PyArrayObject *given = (PyArrayObject *)object;
    const int64_t size = PyArray_ITEMSIZE(given);
    *view = (lumet_view){PyArray_DATA(given), 0, PyArray_NDIM(given), array->shape, array->strides};
    if (view->rank > LUMET_MAX_RANK || PyArray_TYPE(given) > NPY_HALF ||
        !PyArray_ISNOTSWAPPED(given) ||
        !lm_find_dl_dtype(code_of(PyArray_DESCR(given)->kind), size, &view->dtype))
        return false;
    bool is_empty = false, is_aligned = ((uintptr_t)view->data & (uintptr_t)(size - 1)) == 0;
    for (int axis = 0; axis < view->rank; axis++) {
        const int64_t length = array->shape[axis] = PyArray_DIM(given, axis),
                      stride = PyArray_STRIDE(given, axis);
        array->strides[axis] = stride >> __builtin_ctzll((uint64_t)size);
        is_aligned &= (stride & (size - 1)) == 0 || length == 1;
        is_empty |= length == 0;
    }
    if (is_empty) /* NumPy counts it aligned, wherever it lies */
        view->data = NULL;
    return is_aligned || is_empty;
}

/* DLPack drops PyTorch's lazy minus sign. */
static bool is_plain_tensor(PyObject *object) {
    PyObject *negated = PyObject_CallMethod(object, "is_neg", NULL);
    Py_XDECREF(negated);
    return negated == Py_False;
}

static bool view_tensor(PyObject *object, lm_array *array, lumet_view *view) {
    PyObject *capsule =
        PyObject_GetAttrString((PyObject *)Py_TYPE(object), "__dlpack_c_exchange_api__");
    const dl_exchange *api = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    Py_XDECREF(capsule);
    lm_dl_tensor tensor;
    if (!api || api->major != 1 || !api->view_of || !is_plain_tensor(object) ||
        api->view_of(object, &tensor) != 0) {
        PyErr_Clear();
        return false;
    }
    if (lm_view_dlpack(&tensor, view))
        return false;
    view->shape = array->shape;
    view->strides = tensor.strides ? array->strides : NULL;
    for (int axis = 0; axis < view->rank; axis++) {
        array->shape[axis] = tensor.shape[axis];
        array->strides[axis] = tensor.strides ? tensor.strides[axis] : 0;
    }
    return true;
}

/* The list keeps the strings alive. The caller frees `texts`, whatever happens. */
static bool list_texts(PyObject *list, const char *name, const char ***texts) {
    const Py_ssize_t count = PyList_Size(list);
    if (!(*texts = PyMem_New(const char *, (size_t)count)))
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0, size; i < count; i++) {
        const char *text = (*texts)[i] = PyUnicode_AsUTF8AndSize(PyList_GetItem(list, i), &size);
        if (!text || strlen(text) != (size_t)size) {
            PyErr_Clear();
            return PyErr_Format(lm_python.input_error, "%s holds %s at position %zd; remove it",
                                name, text ? "a NUL character" : "half a surrogate pair", i);
        }
    }
    return true;
}

typedef struct lm_parts {
    lumet_nesting nesting;
    lumet_input *inputs;
    lm_array arrays[];
} lm_parts;

static bool view_column(PyObject *column, const char *name, lm_array *array, lumet_input *input);

/* See _nested.Nested. */
static bool view_nested(PyObject *nested, const char *name, lm_array *array, lumet_input *input) {
    PyObject *offsets, *by_name, *key, *part;
    long long rows;
    if (!PyArg_ParseTuple(nested, "LOO!", &rows, &offsets, &PyDict_Type, &by_name))
        return false;
    const size_t count = (size_t)PyDict_Size(by_name);
    lm_parts *parts = array->parts = PyMem_Calloc(1, sizeof *parts + count * sizeof(lm_array));
    if (!parts || !(parts->inputs = PyMem_Calloc(count + 1, sizeof *parts->inputs)))
        return PyErr_NoMemory();
    parts->nesting = (lumet_nesting){
        offsets == Py_None ? NULL : PyArray_DATA((PyArrayObject *)offsets), parts->inputs, count};
    array->shape[0] = rows;
    input->view = (lumet_view){.rank = 1, .shape = array->shape};
    input->nesting = &parts->nesting;
    for (Py_ssize_t at = 0, i = 0; PyDict_Next(by_name, &at, &key, &part); i++)
        if (!(parts->inputs[i].name = PyUnicode_AsUTF8AndSize(key, NULL)) ||
            !view_column(part, name, &parts->arrays[i], &parts->inputs[i]))
            return false;
    return true;
}

static bool view_column(PyObject *column, const char *name, lm_array *array, lumet_input *input) {
    if (PyTuple_Check(column))
        return view_nested(column, name, array, input);
    if (!PyList_Check(column))
        return view_array(column, array, &input->view) ||
               PyErr_Format(PyExc_ValueError, "%s has more than %d axes", name, LUMET_MAX_RANK);
    array->shape[0] = PyList_Size(column);
    input->view = (lumet_view){.rank = 1, .shape = array->shape};
    const bool listed = list_texts(column, name, &array->texts);
    input->texts = array->texts;
    return listed;
}

static void free_column(const lm_array *array) {
    lm_parts *parts = array->parts;
    for (size_t i = 0; parts && i < parts->nesting.part_count; i++)
        free_column(&parts->arrays[i]);
    PyMem_Free(parts ? parts->inputs : NULL);
    PyMem_Free(parts);
    PyMem_Free((void *)array->texts);
}

/* Most text comes as a list of strings, and each pass over those in Python misses the cache. */
static bool view_strings(PyObject *object, lm_array *array, lumet_input *input) {
    if (!PyList_CheckExact(object) || PyList_Size(object) == 0 ||
        !PyUnicode_Check(PyList_GetItem(object, 0)) || strcmp(input->name, "sample_weight") == 0)
        return false;
    PyObject *copy = PyList_GetSlice(object, 0, PY_SSIZE_T_MAX); /* which no thread can change */
    if (copy && view_column(copy, input->name, array, input)) {
        Py_DECREF(array->owner);
        array->owner = copy;
        return true;
    }
    Py_XDECREF(copy);
    PyErr_Clear();
    PyMem_Free((void *)array->texts);
    input->texts = array->texts = NULL;
    return false;
}

/* See _arrays.to_input. */
static bool view_converted(PyObject *object, lm_array *array, lumet_input *input) {
    PyObject *found = PyObject_CallFunction(lm_python.to_input, "Os", object, input->name);
    if (!found)
        return false;
    Py_DECREF(array->owner);
    array->owner = found;
    PyObject *converted = PyTuple_GetItem(found, 0), *names = PyTuple_GetItem(found, 2);
    if (!list_texts(names, input->name, &array->names))
        return false;
    array->traits = (lumet_traits){sizeof(lumet_traits), PyTuple_GetItem(found, 3) == Py_True,
                                   array->names, (size_t)PyList_Size(names)};
    input->traits = array->traits.is_spare || array->traits.name_count ? &array->traits : NULL;
    if (!view_column(converted, input->name, array, input))
        return false;
    if (PyTuple_GetItem(found, 1) == Py_True)
        input->view.dtype = LUMET_BFLOAT16;
    return true;
}

bool lm_add_input(lm_inputs *batch, const char *name, PyObject *value) {
    if (!name || value == Py_None)
        return name;
    if (batch->count == LM_MOST_INPUTS)
        return PyErr_Format(PyExc_ValueError, "give at most %d inputs", LM_MOST_INPUTS);
    lumet_input *input = &batch->inputs[batch->count];
    lm_array *array = &batch->arrays[batch->count++];
    *input = (lumet_input){name};
    array->owner = Py_NewRef(value);
    array->texts = array->names = NULL;
    array->parts = NULL;
    /* Not a subclass, which may have a mask. */
    const bool is_array = (PyObject *)Py_TYPE(value) == lm_python.ndarray;
    if (!(is_array ? view_array : view_tensor)(value, array, &input->view) &&
        !view_strings(value, array, input) && !view_converted(value, array, input))
        return false;
    int64_t elements = 1;
    for (int axis = 0; axis < input->view.rank; axis++)
        elements *= array->shape[axis];
    batch->elements += input->texts || input->nesting ? 64 * elements : elements;
    return true;
}

bool lm_add_inputs(lm_inputs *batch, PyObject *by_name) {
    PyObject *name, *value;
    for (Py_ssize_t at = 0; PyDict_Next(by_name, &at, &name, &value);)
        if (!lm_add_input(batch, PyUnicode_AsUTF8AndSize(name, NULL), value))
            return false;
    return true;
}

void lm_release_inputs(lm_inputs *batch) {
    while (batch->count > 0) {
        lm_array *array = &batch->arrays[--batch->count];
        if (array->names || array->texts) {
            PyMem_Free((void *)array->names);
            free_column(array);
        }
        Py_DECREF(array->owner);
    }
}

static PyObject *array_to_python(const lumet_view *array) {
    if (array->rank == 0 && array->dtype == LUMET_FLOAT64)
        return PyFloat_FromDouble(*(const double *)array->data);
    if (array->rank == 0 && array->dtype == LUMET_INT64)
        return PyLong_FromLongLong(*(const int64_t *)array->data);
    PyObject *shape = PyTuple_New(array->rank);
    int64_t size = lm_dtype_size(array->dtype);
    for (int axis = 0; shape && axis < array->rank; axis++) {
        PyTuple_SetItem(shape, axis, PyLong_FromLongLong(array->shape[axis]));
        size *= array->shape[axis];
    }
    return PyObject_CallFunction(lm_python.from_bytes, "NsN",
                                 PyByteArray_FromStringAndSize(array->data, size),
                                 lm_dtypes[array->dtype].name, shape);
}

static PyObject *list_to_python(const lumet_value *value) {
    PyObject *list = PyList_New((Py_ssize_t)value->field_count);
    for (size_t i = 0; list && i < value->field_count; i++) {
        PyObject *item = lm_to_python(&value->fields[i]);
        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0)
            Py_CLEAR(list);
    }
    return list;
}

PyObject *lm_to_python(const lumet_value *value) {
    if (!value->is_table)
        return value->text ? PyUnicode_FromString(value->text) : array_to_python(&value->array);
    if (value->field_count > 0 && !value->fields->name)
        return list_to_python(value);
    PyObject *table = PyDict_New();
    for (size_t i = 0; table && i < value->field_count; i++) {
        const char *text = value->fields[i].name;
        PyObject *name = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape"),
                 *field = name ? lm_to_python(&value->fields[i]) : NULL;
        if (!field || PyDict_SetItem(table, name, field) < 0)
            Py_CLEAR(table);
        Py_XDECREF(name);
        Py_XDECREF(field);
    }
    return table;
}
