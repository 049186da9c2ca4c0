/* Taking turns with an engine: its lock, the GIL, signals, messages and errors. */
#include "python/native.h"

static void take_gil(lm_runner *self) {
    if (self->released)
        PyEval_RestoreThread(self->released);
    self->released = NULL;
}

static void drop_gil(lm_runner *self) {
    self->released = PyEval_SaveThread();
}

/* Warnings wait for the end of the call, since a filter may turn them into exceptions. */
static void on_message(void *user, int is_warning, const char *text) {
    lm_runner *self = user;
    take_gil(self);
    if (PyErr_Occurred())
        return;
    PyObject *message = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    if (message && is_warning)
        PyList_Append(self->warnings, message);
    else if (message)
        PySys_FormatStderr("%U\n", message);
    Py_XDECREF(message);
    PyErr_Clear();
}

/* A call that has run for long enough to be asked is lengthy, whatever its inputs. */
static int should_stop(void *user) {
    take_gil(user);
    const bool stop = PyErr_Occurred() || PyErr_CheckSignals() < 0;
    drop_gil(user);
    return stop;
}

bool lm_open_engine(lm_runner *self, lumet_config config) {
    if (self->lock)
        return PyErr_Format(PyExc_RuntimeError, "this metric has already been made");
    config.size = sizeof config;
    config.on_message = on_message;
    config.should_stop = should_stop;
    config.user = self;
    if (!(self->warnings = PyList_New(0)) || !(self->lock = PyThread_allocate_lock()))
        return PyErr_NoMemory();
    return (self->engine = lumet_open(&config)) ||
           PyErr_Format(PyExc_ValueError, "lumet cannot start: %s", lumet_last_error(NULL));
}

bool lm_enter(lm_runner *self, bool lengthy) {
    const unsigned long thread = PyThread_get_thread_ident();
    if (!self->engine || self->user == thread)
        return PyErr_Format(PyExc_RuntimeError, self->engine
                                                    ? "this thread is already using this metric"
                                                    : "this metric has not been made");
    if (!PyThread_acquire_lock(self->lock, NOWAIT_LOCK)) {
        PyThreadState *waiting = PyEval_SaveThread();
        PyThread_acquire_lock(self->lock, WAIT_LOCK);
        PyEval_RestoreThread(waiting);
    }
    self->user = thread;
    if (lengthy)
        drop_gil(self);
    return true;
}

bool lm_succeeded(lm_runner *self, lumet_status status) {
    take_gil(self);
    if (PyErr_Occurred()) /* from a signal's handler */
        return false;
    if (status == LUMET_OK)
        return true;
    PyObject *error = PyObject_CallFunction(lm_python.error_for, "iy", (int)status,
                                            lumet_last_error(self->engine));
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return false;
}

PyObject *lm_leave(lm_runner *self, PyObject *result) {
    const Py_ssize_t count = PyList_Size(self->warnings);
    PyObject *heard = count && result ? PyList_GetSlice(self->warnings, 0, count) : NULL;
    if (count)
        PyList_SetSlice(self->warnings, 0, count, NULL);
    self->user = 0;
    PyThread_release_lock(self->lock);
    for (Py_ssize_t i = 0; result && i < count; i++)
        if (!heard || PyErr_WarnFormat(lm_python.warning, 1, "%U", PyList_GetItem(heard, i)) < 0)
            Py_CLEAR(result);
    Py_XDECREF(heard);
    return result;
}
