#include "fuzz.h"

#include "io/dataset/dataset.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_BATCHES = 100 };

/* Touches all that a field claims to hold. */
static bool offer_all(void *user LM_UNUSED, const char *name LM_UNUSED) {
    return true;
}

static size_t sum_of(const lm_field *field) {
    const int64_t count = lm_product(field->view.shape, 0, field->view.rank);
    size_t sum = 0;
    for (int64_t i = 0; field->texts && i < count; i++)
        sum += strlen(field->texts[i]);
    for (int64_t i = 0; !field->texts && i < count * lm_dtype_size(field->view.dtype); i++)
        sum += ((const uint8_t *)field->view.data)[i];
    return sum;
}

static volatile size_t seen; /* so that the reads are not optimised away */

static bool read_all(lm_dataset *data, int64_t batch) {
    const int64_t rows = lm_min(lm_dataset_rows(data), MOST_BATCHES * batch);
    for (int64_t done = 0; done < rows; done += batch) {
        const lm_field *fields;
        size_t count;
        if (!lm_dataset_read(data, lm_min(batch, rows - done), &fields, &count))
            return false;
        for (size_t i = 0; i < count; i++)
            seen += sum_of(&fields[i]);
    }
    return true;
}

void read_as_data(const void *bytes, size_t size, unsigned choices) {
    const int file = memfd_create("data", 0);
    if (write(file, bytes, size) != (ssize_t)size)
        abort();
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    const bool on_its_own = choices & 1;
    const lm_wanted wanted[] = {
        {"y_true", "--true", on_its_own ? NULL : "y_true", on_its_own ? path : NULL, LM_LABELS,
         true},
        {"y_pred", "--pred", choices & 2 ? "p*" : "y_pred", NULL, LM_LABELS, !(choices & 2)},
        {"group", "--by", "group", NULL, LM_GROUPS, true}};
    const lm_data_request request = {(const char *[]){path, path},
                                     on_its_own ? 0 : 1 + (choices >> 2 & 1),
                                     wanted,
                                     on_its_own ? 1 : 3,
                                     .is_offered = offer_all,
                                     .classes = choices & 8 ? "a,b,2" : NULL,
                                     .skip_missing = choices & 16};
    lm_error error = {0};
    lm_dataset *data = lm_dataset_open(&request, lm_choose_kernels(), &error);
    if (!(data && read_all(data, choices & 32 ? 2 : 100)) && !error.message[0])
        abort();
    lm_dataset_close(data);
    close(file);
}
