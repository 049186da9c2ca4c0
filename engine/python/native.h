/* The extension lumet._native: lumet.h, on Python's stable ABI. The package does the rest. */
#ifndef LM_NATIVE_H
#define LM_NATIVE_H

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "lumet.h"

#include <stdbool.h>
#include <string.h>

/* What the extension uses of Python's. It is set once, on import. */
typedef struct lm_imports {
    PyObject *ndarray, *to_input, *from_bytes, *error_for, *input_error, *warning, *engine;
} lm_imports;
extern lm_imports lm_python;

/* One Python object's data, held in place until lm_release_array. */
typedef struct lm_array {
    PyObject *owner;
    int64_t shape[LUMET_MAX_RANK], strides[LUMET_MAX_RANK];
    const char **texts, **names;
    lumet_traits traits;
    struct lm_parts *parts; /* of lists or records */
} lm_array;

enum { LM_MOST_INPUTS = 64 };

typedef struct lm_inputs {
    size_t count;
    int64_t elements;
    lumet_input inputs[LM_MOST_INPUTS];
    lm_array arrays[LM_MOST_INPUTS];
} lm_inputs;

/* Functions that give bool or a pointer set an exception when they fail. */

/* arrays.c */
bool lm_import_numpy(void);

/* Set `count` and `elements` to 0 first, and release the inputs whatever happens. */
bool lm_add_input(lm_inputs *batch, const char *name, PyObject *value); /* passes over None */
bool lm_add_inputs(lm_inputs *batch, PyObject *by_name);
void lm_release_inputs(lm_inputs *batch);
PyObject *lm_to_python(const lumet_value *value);

/* A metric or pullback that was dropped while its engine was in use. */
typedef struct lm_dropped {
    struct lm_dropped *next;
    lumet_metric *metric;
    lumet_pullback *pullback;
} lm_dropped;

/* The class _native.Engine. The GIL guards all but `native`. */
typedef struct lm_engine {
    PyObject_HEAD lumet_engine *native;
    PyThread_type_lock lock;
    _Atomic unsigned long user; /* the thread that has the lock */
    PyThreadState *released;    /* not NULL while that thread goes without the GIL */
    PyObject *warnings;         /* a list, of those still to be issued */
    int callers;                /* threads that have the lock or wait for it */
    unsigned generation;        /* that of the process, when the latest of them came */
    long runners;
    lm_dropped *dropped;
} lm_engine;

/* One metric or collection in an engine. */
typedef struct lm_runner {
    PyObject_HEAD lm_engine *engine;
    lumet_metric *metric;
} lm_runner;

/* In session.c. Each use of an engine lies between lm_enter and lm_leave. */
extern PyType_Spec lm_engine_class;
/* Frees them now, or when the engine is next idle. Either may be NULL. */
void lm_drop(lm_engine *engine, lumet_metric *metric, lumet_pullback *pullback);
bool lm_enter(lm_runner *self, bool lengthy); /* a lengthy call goes without the GIL */
bool lm_succeeded(lm_runner *self, lumet_status status);
PyObject *lm_leave(lm_runner *self, PyObject *result); /* gives `result`, which may be NULL */

enum { LM_LENGTHY_ELEMENTS = 1 << 15 };

/* tables.c */
PyObject *lm_update_from(lm_runner *self, PyObject *arguments);

/* losses.c */
PyObject *lm_derive(lm_runner *self, PyObject *arguments);
PyObject *lm_forward(lm_runner *self, PyObject *arguments);
PyObject *lm_pull_back(lm_runner *self, PyObject *arguments);
PyObject *lm_free_pullback(lm_runner *self, PyObject *handle);
PyObject *lm_lower_script(lm_runner *self, PyObject *arguments);
PyObject *lm_absorb(lm_runner *self, PyObject *arguments);

#endif
