/* The file formats. To add one, write its opener, and teach formats.c its first bytes. */
#ifndef LM_FORMATS_H
#define LM_FORMATS_H

#include "io/reader.h"

/* The format is told from the first bytes, not from the name; but a file that is all one input of
 * some `kind` may be sentences or COCO's, which only its name can tell. Close the reader even after
 * a failure. */
bool lm_reader_open(lm_reader *reader, const char *path, lm_kind kind, const lm_reading *reading,
                    lm_error *error);

struct lm_arrow_stream;
bool lm_reader_open_table(lm_reader *reader, const char *name, struct lm_arrow_stream *table,
                          const lm_reading *reading, lm_error *error);

/* Each opener lists the columns, and gives the reader its lm_format. */
bool lm_open_npy(lm_reader *reader);
bool lm_open_npz(lm_reader *reader);
bool lm_open_safetensors(lm_reader *reader);
bool lm_open_csv(lm_reader *reader);
bool lm_open_json_lines(lm_reader *reader);
bool lm_open_sentences(lm_reader *reader);
bool lm_open_coco(lm_reader *reader);

#endif
