/* The file formats. To add one, write its opener, and teach formats.c its first bytes. */
#ifndef LM_FORMATS_H
#define LM_FORMATS_H

#include "io/reader.h"

/* The format is told from the first bytes, not from the name. Close the
 * reader even after a failure. */
bool lm_reader_open(lm_reader *reader, const char *path, const lm_reading *reading,
                    lm_error *error);

/* Each opener lists the columns, and gives the reader its lm_format. */
bool lm_open_npy(lm_reader *reader);
bool lm_open_npz(lm_reader *reader);
bool lm_open_safetensors(lm_reader *reader);
bool lm_open_csv(lm_reader *reader);
bool lm_open_json_lines(lm_reader *reader);

#endif
