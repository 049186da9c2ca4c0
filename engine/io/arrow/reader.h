/* The reader of tables in Arrow's form, whether they come from a host or from a Parquet file. */
#ifndef LM_ARROW_READER_H
#define LM_ARROW_READER_H

#include "io/arrow/abi.h"
#include "io/reader.h"

/* Batches that can be gone through more than once. Failures set the reader's error. */
typedef struct lm_arrow_source lm_arrow_source;
struct lm_arrow_source {
    lm_reader *reader;
    lm_arrow_schema schema;
    int64_t rows;
    bool omits_unwanted; /* whether a batch has only the columns that `start` was asked for */
    bool (*start)(lm_arrow_source *source, const bool *wanted);
    /* The batch lasts until the next call. It is NULL at the end. */
    bool (*next)(lm_arrow_source *source, const lm_arrow_array **batch);
    void (*finish)(lm_arrow_source *source); /* frees what a pass has held; may be NULL */
    void (*close)(lm_arrow_source *source);  /* frees all of it */
};

/* The reader takes the source, whatever happens. */
bool lm_open_arrow(lm_reader *reader, lm_arrow_source *source);

/* stream.c. It holds all the stream's batches, which for a table in memory copies nothing. */
bool lm_open_arrow_stream(lm_reader *reader, lm_arrow_stream *stream);

/* parquet.c */
bool lm_open_parquet(lm_reader *reader);
void lm_close_duckdb(struct lm_duckdb *duckdb); /* takes NULL */

#endif
