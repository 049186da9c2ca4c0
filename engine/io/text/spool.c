/* In the file, each block of whole rows comes after its length. */
#include "io/text/spool.h"

#include <stdlib.h>
#include <unistd.h>

enum { BLOCK_SIZE = 1 << 19 };

static bool write_block(lm_spool *spool) {
    const lm_stream *stream = &spool->reader->stream;
    const size_t length = spool->length;
    spool->length = 0;
    return lm_append_temporary(stream, &spool->file, &length, sizeof length) &&
           lm_append_temporary(stream, &spool->file, spool->block, length);
}

bool lm_spool_end_row(lm_spool *spool) {
    return spool->length < BLOCK_SIZE || write_block(spool);
}

bool lm_spool_finish(lm_spool *spool) {
    if (spool->file < 0 && (spool->length == 0 || !spool->reader->reading->many_files))
        return true;
    const bool written = write_block(spool);
    free(spool->block);
    spool->block = NULL;
    return written;
}

bool lm_spool_start_row(lm_spool *spool) {
    if (spool->taken < spool->length || spool->file < 0)
        return true;
    if (!spool->block && !lm_resize(spool->reader->error, &spool->block, spool->capacity, 1))
        return false;
    const uint64_t start = spool->offset + sizeof spool->length;
    if (!lm_read_at(spool->file, &spool->length, sizeof spool->length, spool->offset) ||
        !lm_read_at(spool->file, spool->block, spool->length, start))
        return LM_BAD_FILE(spool->reader, "%s",
                           "cannot read back its temporary file; set TMPDIR to another folder");
    spool->offset = start + spool->length;
    spool->taken = 0;
    return true;
}

void lm_spool_rewind(lm_spool *spool) {
    spool->offset = spool->taken = 0;
    if (spool->file >= 0)
        spool->length = 0;
}

void lm_spool_free(lm_spool *spool) {
    if (spool->reader && spool->file >= 0)
        close(spool->file);
    free(spool->block);
}
