/* Data frames and data files, through the same readers as on the command line. */
#include "python/native.h"

#include "host/feed.h"
#include "io/dataset/shards.h"
#include "tensor/dtype.h"

typedef struct table_job {
    lm_feed feed;
    lm_wanted wanted[LM_MOST_INPUTS];
    lm_paths paths;
    lm_inputs beside; /* arrays that go with the table's columns */
} table_job;

/* Each item is (name, keyword, columns, file, use, optional). */
static bool list_wanted(table_job *job, PyObject *list) {
    lm_data_request *request = &job->feed.request;
    request->wanted = job->wanted;
    if (PyList_Size(list) > LM_MOST_INPUTS)
        return PyErr_Format(PyExc_ValueError, "give at most %d inputs", LM_MOST_INPUTS);
    for (; (Py_ssize_t)request->wanted_count < PyList_Size(list); request->wanted_count++) {
        lm_wanted *wanted = &job->wanted[request->wanted_count];
        int use, optional;
        if (!PyArg_ParseTuple(PyList_GetItem(list, (Py_ssize_t)request->wanted_count), "sszzip",
                              &wanted->name, &wanted->flag, &wanted->columns, &wanted->file, &use,
                              &optional))
            return false;
        wanted->use = (lm_use)use, wanted->optional = optional;
    }
    return true;
}

static bool find_source(table_job *job, PyObject *source) {
    static const char *const frame[] = {"data"};
    lm_data_request *request = &job->feed.request;
    if (!PyList_Check(source)) {
        request->files = frame, request->file_count = 1;
        return (request->table = PyCapsule_GetPointer(source, "arrow_array_stream")) != NULL;
    }
    for (Py_ssize_t i = 0; i < PyList_Size(source); i++) {
        const char *path = PyBytes_AsString(PyList_GetItem(source, i));
        if (!path || !lm_add_shards(&job->paths, path, &job->feed.error))
            return path && PyErr_Format(PyExc_FileNotFoundError, "%s", job->feed.error.message);
    }
    request->files = (const char *const *)job->paths.paths, request->file_count = job->paths.count;
    return true;
}

/* A table in memory is one batch, so that it counts whole or not at all. */
static lumet_status update_with_all_rows(table_job *job) {
    lm_feed *feed = &job->feed;
    lumet_status status = lm_feed_open(feed);
    const int64_t rows = status == LUMET_OK ? lm_dataset_rows(feed->data) : 0,
                  batch = rows == 0 || feed->request.table || job->beside.count > 0
                              ? rows
                              : lm_feed_batch_rows(feed);
    for (int64_t done = 0; status == LUMET_OK && done < rows; done += batch) {
        if ((status = lm_feed_read(feed, lm_min(batch, rows - done))) != LUMET_OK)
            break;
        memcpy(feed->inputs + feed->input_count, job->beside.inputs,
               job->beside.count * sizeof *feed->inputs);
        status =
            lumet_metric_update(feed->metric, feed->inputs, feed->input_count + job->beside.count);
    }
    return status;
}

static PyObject *dtypes_of(const lm_feed *feed) {
    PyObject *found = PyDict_New();
    for (const lumet_input *input = feed->inputs; found && input < feed->inputs + feed->input_count;
         input++) {
        PyObject *name =
            PyUnicode_FromString(input->texts ? "str" : lm_dtypes[input->view.dtype].name);
        if (!name || PyDict_SetItemString(found, input->name, name) < 0)
            Py_CLEAR(found);
        Py_XDECREF(name);
    }
    return found;
}

/* _update_from(source, wanted, arrays, (skip_missing, skip_missing_items), duckdb): the dtype of
 * each input read. The source is an Arrow stream's capsule, or a list of paths. */
PyObject *lm_update_from(lm_runner *self, PyObject *arguments) {
    PyObject *source, *wanted, *arrays, *dtypes = NULL;
    int skip_missing, skip_items;
    table_job *job = PyMem_Calloc(1, sizeof *job);
    if (!job)
        return PyErr_NoMemory();
    if (PyArg_ParseTuple(arguments, "OO!O!(pp)z", &source, &PyList_Type, &wanted, &PyDict_Type,
                         &arrays, &skip_missing, &skip_items, &job->feed.request.duckdb_path) &&
        list_wanted(job, wanted) && find_source(job, source) &&
        lm_add_inputs(&job->beside, arrays) && lm_enter(self, true)) {
        job->feed.engine = self->engine->native, job->feed.metric = self->metric;
        job->feed.request.skip_missing = skip_missing;
        job->feed.request.skip_missing_items = skip_items;
        job->feed.spare_inputs = job->beside.count;
        const bool updated = lm_succeeded(self, update_with_all_rows(job));
        dtypes = lm_leave(self, updated ? dtypes_of(&job->feed) : NULL);
    }
    PyObject *raised[3]; /* releasing a batch may run Python */
    PyErr_Fetch(&raised[0], &raised[1], &raised[2]);
    lm_feed_close(&job->feed);
    PyErr_Restore(raised[0], raised[1], raised[2]);
    lm_paths_free(&job->paths);
    lm_release_inputs(&job->beside);
    PyMem_Free(job);
    return dtypes;
}
