#include "io/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

bool lm_stream_open(lm_stream *stream, const char *path, lm_error *error) {
    const bool standard = strcmp(path, "-") == 0;
    *stream = (lm_stream){standard ? "standard input" : path, error, .descriptor = -1};
    const int descriptor = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return LM_BAD_FILE(stream, "%s; %s", strerror(errno),
                           errno == EMFILE ? "raise the limit with ulimit -n" : "check the path");
    stream->gzip = gzdopen(descriptor, "rb"); /* zlib passes other bytes through */
    if (!stream->gzip) {
        close(descriptor);
        return LM_FAIL(error, LUMET_ENOMEM, "out of memory while opening the data");
    }
    if (S_ISDIR(status.st_mode))
        return LM_BAD_FILE(stream, "%s", "it is a folder; name a file in it");
    if (S_ISREG(status.st_mode) && !standard && gzdirect(stream->gzip)) {
        stream->descriptor = descriptor;
        stream->size = (uint64_t)status.st_size;
    }
    size_t got;
    const bool ok = lm_stream_read(stream, stream->head, sizeof stream->head - 1, &got);
    stream->head_length = got;
    return ok;
}

void lm_stream_close(lm_stream *stream) {
    if (stream->gzip)
        gzclose(stream->gzip);
    if (stream->is_copy && stream->descriptor >= 0)
        close(stream->descriptor);
    stream->gzip = NULL;
    stream->descriptor = -1;
}

bool lm_stream_read(lm_stream *stream, void *into, size_t size, size_t *got) {
    *got = (size_t)lm_min((int64_t)size, (int64_t)(stream->head_length - stream->head_read));
    memmove(into, stream->head + stream->head_read, *got);
    stream->head_read += *got;
    *got += gzfread((char *)into + *got, 1, size - *got, stream->gzip);
    int fault;
    gzerror(stream->gzip, &fault);
    return fault == Z_OK ||
           LM_BAD_FILE(stream, "%s; save or copy it again",
                       fault == Z_ERRNO ? strerror(errno) : "its gzip is truncated or damaged");
}

bool lm_stream_make_seekable(lm_stream *stream) {
    if (stream->descriptor >= 0)
        return true;
    stream->is_copy = true;
    char block[1 << 16];
    for (size_t got = sizeof block; got == sizeof block; stream->size += got)
        if (!lm_stream_read(stream, block, sizeof block, &got) ||
            !lm_append_temporary(stream, &stream->descriptor, block, got))
            return false;
    return true;
}

bool lm_read_at(int descriptor, void *into, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        const ssize_t got =
            pread(descriptor, (char *)into + done, size - done, (off_t)(offset + done));
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

bool lm_append_temporary(const lm_stream *stream, int *descriptor, const void *bytes, size_t size) {
    const char *folder = getenv("TMPDIR");
    folder = folder && folder[0] ? folder : P_tmpdir;
    if (*descriptor < 0) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/lumet-XXXXXX", folder);
        *descriptor = mkostemp(path, O_CLOEXEC);
        if (*descriptor >= 0)
            unlink(path);
    }
    for (size_t done = 0; done < size;) {
        const ssize_t written =
            *descriptor < 0 ? -1 : write(*descriptor, (const char *)bytes + done, size - done);
        if (written < 0)
            return LM_BAD_FILE(stream,
                               "cannot write a temporary file in %s (%s); set TMPDIR to a folder "
                               "with room",
                               folder, strerror(errno));
        done += (size_t)written;
    }
    return true;
}
