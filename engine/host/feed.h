/* A dataset as a metric's batches, for the command line and for Python's tables. */
#ifndef LM_FEED_H
#define LM_FEED_H

#include "io/dataset/dataset.h"
#include "lumet.h"

/* Set the first four, and zero the rest. A failure leaves its message as the engine's last. */
typedef struct lm_feed {
    lumet_engine *engine;
    lumet_metric *metric;    /* may be NULL, and then every column is read as it comes */
    lm_data_request request; /* it gains what the scripts call for */
    bool offers_all;         /* the spare columns, whether or not a script may read them */

    lm_dataset *data;
    lumet_input *inputs; /* of the batch last read, with room for `spare_inputs` more */
    size_t input_count, spare_inputs;

    lm_error error;
    lm_wanted *wanted;
    char *extra_names;
    lumet_traits *traits;
    const char **labels;  /* the text of the inputs that have class ids in the dataset */
    const char **classes; /* the text labels, by id */
    size_t class_count;
} lm_feed;

lumet_status lm_feed_open(lm_feed *feed);
void lm_feed_close(lm_feed *feed);

/* Shows the metric all the labels. Opening does so, and loading a state undoes it. */
lumet_status lm_feed_preview(lm_feed *feed);

/* How many rows make a batch that is still in cache when the metrics come to read it. */
int64_t lm_feed_batch_rows(const lm_feed *feed);

lumet_status lm_feed_read(lm_feed *feed, int64_t rows);

#endif
