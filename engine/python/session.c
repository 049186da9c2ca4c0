/* Taking turns with an engine: its lock, the GIL, signals, messages and errors. */
#include "python/native.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

/* A fork waits for other threads' calls to end, so that the child gets whole metrics. It gives up
 * after this long, since one of them may be waiting for the thread that forks. */
enum { MOST_FORK_MILLISECONDS = 10000 };

/* The GIL guards these. */
static struct {
    int calls;           /* between lm_enter and lm_leave, on all threads */
    int forks;           /* that are waiting for them, or under way */
    unsigned generation; /* greater in a child */
} process;
static _Thread_local int own_calls, own_forks;

static void let_others_run(void) {
    PyThreadState *waiting = PyEval_SaveThread();
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    PyEval_RestoreThread(waiting);
}

static PyObject *before_fork(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(nothing)) {
    process.forks++, own_forks++;
    for (int i = 0; i < MOST_FORK_MILLISECONDS && process.calls > own_calls; i++)
        let_others_run();
    Py_RETURN_NONE;
}

static PyObject *after_fork(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(nothing)) {
    process.forks -= own_forks;
    own_forks = 0;
    Py_RETURN_NONE;
}

/* This runs after any fork, also one that Python did not make. */
static void forget_other_threads(void) {
    process.calls = own_calls;
    process.forks = own_forks = 0;
    process.generation++;
}

static bool watch_forks(void) {
    static PyMethodDef before = {"before_fork", before_fork, METH_NOARGS, NULL},
                       after = {"after_fork", after_fork, METH_NOARGS, NULL};
    static bool is_watching;
    if (is_watching)
        return true;
    PyObject *os = PyImport_ImportModule("os"),
             *watch = os ? PyObject_GetAttrString(os, "register_at_fork") : NULL,
             *nothing = watch ? PyTuple_New(0) : NULL,
             *hooks = nothing ? Py_BuildValue("{sNsN}", "before", PyCFunction_New(&before, NULL),
                                              "after_in_parent", PyCFunction_New(&after, NULL))
                              : NULL,
             *done = hooks ? PyObject_Call(watch, nothing, hooks) : NULL;
    is_watching = done != NULL;
    if (is_watching)
        pthread_atfork(NULL, NULL, forget_other_threads);
    Py_XDECREF(os), Py_XDECREF(watch), Py_XDECREF(nothing), Py_XDECREF(hooks), Py_XDECREF(done);
    return is_watching;
}

static void take_gil(lm_engine *self) {
    if (self->released)
        PyEval_RestoreThread(self->released);
    self->released = NULL;
}

static void drop_gil(lm_engine *self) {
    self->released = PyEval_SaveThread();
}

/* Warnings wait for the end of the call, since a filter may turn them into exceptions. */
static void on_message(void *user, int is_warning, const char *text) {
    lm_engine *self = user;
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

/* Engine(threads, trusted, time_limit, memory_limit) */
static PyObject *open_engine(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(named)) {
    lumet_config config = {
        .size = sizeof config, .on_message = on_message, .should_stop = should_stop};
    if (!PyArg_ParseTuple(arguments, "ipdd", &config.threads, &config.trusted, &config.time_limit,
                          &config.memory_limit) ||
        !watch_forks())
        return NULL;
    lm_engine *self = config.user = PyType_GenericAlloc(type, 0);
    if (self && (!(self->warnings = PyList_New(0)) || !(self->lock = PyThread_allocate_lock())))
        PyErr_NoMemory();
    else if (self && !(self->native = lumet_open(&config)))
        PyErr_Format(PyExc_ValueError, "lumet cannot start: %s", lumet_last_error(NULL));
    if (self && !self->native)
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void free_dropped(lm_engine *self) {
    for (lm_dropped *first; (first = self->dropped); free(first)) {
        self->dropped = first->next;
        lumet_metric_free(first->metric);
        lumet_pullback_free(first->pullback);
    }
}

void lm_drop(lm_engine *engine, lumet_metric *metric, lumet_pullback *pullback) {
    lm_dropped *dropped = malloc(sizeof *dropped); /* failing that, it goes with the engine */
    if (dropped) {
        *dropped = (lm_dropped){engine->dropped, metric, pullback};
        engine->dropped = dropped;
    }
    if (engine->callers == 0)
        free_dropped(engine);
}

static void close_engine(lm_engine *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    free_dropped(self);
    lumet_close(self->native);
    if (self->lock)
        PyThread_free_lock(self->lock);
    Py_XDECREF(self->warnings);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *count_users(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromLong(((lm_engine *)self)->runners);
}

static PyMethodDef engine_methods[] = {{"users", count_users, METH_NOARGS, NULL}, {NULL}};
static PyType_Slot engine_slots[] = {{Py_tp_new, (void *)open_engine},
                                     {Py_tp_dealloc, (void *)close_engine},
                                     {Py_tp_methods, engine_methods},
                                     {0}};
PyType_Spec lm_engine_class = {"lumet._native.Engine", sizeof(lm_engine), 0, Py_TPFLAGS_DEFAULT,
                               engine_slots};

static bool raise_error(lumet_status status, const char *message) {
    PyObject *error = PyObject_CallFunction(lm_python.error_for, "iy", (int)status, message);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return false;
}

bool lm_enter(lm_runner *runner, bool lengthy) {
    lm_engine *self = runner->engine;
    if (!self)
        return PyErr_Format(PyExc_RuntimeError, "this metric has not been made");
    for (int i = 0; process.forks && i < MOST_FORK_MILLISECONDS && !own_forks && !own_calls; i++)
        let_others_run();
    if (self->callers && self->generation != process.generation)
        return raise_error(LUMET_EUSAGE,
                           "another thread was using this metric when the process forked, so the "
                           "child cannot; fork while it is idle, or make a new one in the child");
    const unsigned long thread = PyThread_get_thread_ident();
    if (self->user == thread)
        return PyErr_Format(PyExc_RuntimeError, "this thread is already using this metric");
    self->generation = process.generation;
    self->callers++, process.calls++, own_calls++;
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

bool lm_succeeded(lm_runner *runner, lumet_status status) {
    take_gil(runner->engine);
    if (PyErr_Occurred()) /* from a signal's handler */
        return false;
    return status == LUMET_OK || raise_error(status, lumet_last_error(runner->engine->native));
}

PyObject *lm_leave(lm_runner *runner, PyObject *result) {
    lm_engine *self = runner->engine;
    free_dropped(self);
    const Py_ssize_t count = PyList_Size(self->warnings);
    PyObject *heard = count && result ? PyList_GetSlice(self->warnings, 0, count) : NULL;
    if (count)
        PyList_SetSlice(self->warnings, 0, count, NULL);
    self->user = 0;
    self->callers--, process.calls--, own_calls--;
    PyThread_release_lock(self->lock);
    for (Py_ssize_t i = 0; result && i < count; i++)
        if (!heard || PyErr_WarnFormat(lm_python.warning, 1, "%U", PyList_GetItem(heard, i)) < 0)
            Py_CLEAR(result);
    Py_XDECREF(heard);
    return result;
}
