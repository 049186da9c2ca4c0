#include "fuzz.h"

#include "io/dataset/dataset.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_BATCHES = 100 };

static bool offer_all(void *user LM_UNUSED, const char *name LM_UNUSED) {
    return true;
}

/* Touches all that an input claims to hold. */
static size_t sum_of(const lumet_input *input) {
    const int64_t count = lm_product(input->view.shape, 0, input->view.rank);
    const lumet_nesting *nesting = input->nesting;
    size_t sum = 0;
    for (size_t i = 0; nesting && i < nesting->part_count; i++) {
        if (nesting->parts[i].view.shape[0] != (nesting->offsets ? nesting->offsets[count] : count))
            abort();
        sum += sum_of(&nesting->parts[i]);
    }
    for (int64_t i = 0; input->texts && i < count; i++)
        sum += strlen(input->texts[i]);
    for (int64_t i = 0; !input->texts && !nesting && i < count * lm_dtype_size(input->view.dtype);
         i++)
        sum += ((const uint8_t *)input->view.data)[i];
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
            seen += sum_of(
                &(lumet_input){NULL, fields[i].view, fields[i].texts, NULL, fields[i].nesting});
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
    const lm_kind kind = (lm_kind)(choices >> 8 & 7) % (LM_ANY_RECORDS + 1);
    lm_wanted wanted[] = {
        {"y_true", "--true", on_its_own ? NULL : "y_true", on_its_own ? path : NULL, LM_LABELS,
         true, kind},
        {"y_pred", "--pred", choices & 2 ? "p*" : "y_pred", NULL, LM_LABELS, !(choices & 2), kind},
        {"group", "--by", "group", NULL, LM_GROUPS, true}};
    const lm_data_request request = {(const char *[]){path, path},
                                     on_its_own ? 0 : 1 + (choices >> 2 & 1),
                                     .wanted = wanted,
                                     on_its_own ? 1 : 3,
                                     .is_offered = offer_all,
                                     .classes = choices & 8 ? "a,b,2" : NULL,
                                     .skip_missing = choices & 16,
                                     .skip_missing_items = choices & 64,
                                     .takes_nested = choices & 128};
    char named[64]; /* only their names mark COCO's files */
    snprintf(named, sizeof named, "%s/lumet-fuzz-%d.json", P_tmpdir, (int)getpid());
    const bool is_coco = on_its_own && kind == LM_ANY_RECORDS && symlink(path, named) == 0;
    wanted->file = is_coco ? named : wanted->file;
    lm_error error = {0};
    lm_dataset *data = lm_dataset_open(&request, lm_choose_kernels(), &error);
    if (!(data && read_all(data, choices & 32 ? 2 : 100)) && !error.message[0])
        abort();
    lm_dataset_close(data);
    if (is_coco)
        unlink(named);
    close(file);
}
