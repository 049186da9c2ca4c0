#include "io/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { BLOCK = 1 << 16 };

/* zlib's gzread would drop, with no word, whatever follows a member and is not another. */
typedef struct lm_gzip {
    z_stream state;
    bool is_between_members;
    unsigned char input[BLOCK];
} lm_gzip;

static bool read_source(lm_stream *stream, void *into, size_t size, size_t *got) {
    ssize_t step = 1;
    for (*got = 0; *got < size && step != 0; *got += step > 0 ? (size_t)step : 0)
        if ((step = read(stream->source, (char *)into + *got, size - *got)) < 0 && errno != EINTR)
            return LM_BAD_FILE(stream, "%s; save or copy it again", strerror(errno));
    return true;
}

static bool read_gzip(lm_stream *stream, void *into, size_t size, size_t *got) {
    lm_gzip *gzip = stream->gzip;
    z_stream *state = &gzip->state;
    int status = Z_OK;
    for (*got = 0; *got < size && status == Z_OK;) {
        size_t more = state->avail_in;
        if (more == 0 && !read_source(stream, state->next_in = gzip->input, BLOCK, &more))
            return false;
        state->avail_in = (uInt)more;
        if (gzip->is_between_members && more == 0)
            return true;
        if (gzip->is_between_members && *state->next_in == 0) { /* padding, as tapes have */
            state->next_in++, state->avail_in--;
            continue;
        }
        state->next_out = (unsigned char *)into + *got;
        state->avail_out = (uInt)lm_min((int64_t)(size - *got), INT_MAX);
        status = inflate(state, Z_NO_FLUSH);
        *got = (size_t)(state->next_out - (unsigned char *)into);
        gzip->is_between_members = status == Z_STREAM_END;
        status = gzip->is_between_members ? inflateReset(state) : status;
    }
    return status == Z_OK ||
           LM_BAD_FILE(stream, "%s",
                       "its gzip is truncated or damaged, or has other bytes after it; save or "
                       "copy it again");
}

static bool read_head(lm_stream *stream) {
    memset(stream->head, 0, sizeof stream->head);
    stream->head_read = 0;
    return (stream->gzip ? read_gzip : read_source)(stream, stream->head, sizeof stream->head - 1,
                                                    &stream->head_length);
}

static bool start_gzip(lm_stream *stream) {
    enum { GZIP_ONLY = 16 };
    lm_gzip *gzip = stream->gzip = calloc(1, sizeof *gzip);
    if (!gzip || inflateInit2(&gzip->state, MAX_WBITS + GZIP_ONLY) != Z_OK)
        return LM_FAIL(stream->error, LUMET_ENOMEM, "out of memory while opening the data");
    gzip->state.next_in = memcpy(gzip->input, stream->head, stream->head_length);
    gzip->state.avail_in = (uInt)stream->head_length;
    return read_head(stream);
}

bool lm_stream_open(lm_stream *stream, const char *path, lm_error *error) {
    const bool standard = strcmp(path, "-") == 0;
    *stream = (lm_stream){standard ? "standard input" : path, error, .descriptor = -1};
    stream->source = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (stream->source < 0 || fstat(stream->source, &status) != 0)
        return LM_BAD_FILE(stream, "%s; %s", strerror(errno),
                           errno == EMFILE ? "raise the limit with ulimit -n" : "check the path");
    if (S_ISDIR(status.st_mode))
        return LM_BAD_FILE(stream, "%s", "it is a folder; name a file in it");
    if (!read_head(stream))
        return false;
    if (memcmp(stream->head, "\x1f\x8b", 2) == 0)
        return start_gzip(stream);
    if (S_ISREG(status.st_mode) && !standard) {
        stream->descriptor = stream->source;
        stream->size = (uint64_t)status.st_size;
    }
    return true;
}

void lm_stream_close(lm_stream *stream) {
    if (stream->gzip)
        inflateEnd(&stream->gzip->state);
    free(stream->gzip);
    if (stream->path && stream->source >= 0)
        close(stream->source);
    if (stream->is_copy && stream->descriptor >= 0)
        close(stream->descriptor);
    stream->gzip = NULL;
    stream->source = stream->descriptor = -1;
}

bool lm_stream_read(lm_stream *stream, void *into, size_t size, size_t *got) {
    const size_t kept =
        (size_t)lm_min((int64_t)size, (int64_t)(stream->head_length - stream->head_read));
    memcpy(into, stream->head + stream->head_read, kept);
    stream->head_read += kept;
    const bool ok =
        (stream->gzip ? read_gzip : read_source)(stream, (char *)into + kept, size - kept, got);
    *got += kept;
    return ok;
}

static bool convert(lm_stream *stream, iconv_t converter, const char *encoding, int *copy) {
    char input[BLOCK], output[BLOCK];
    int64_t line = 1;
    for (size_t left = 0, got = 1; got > 0 || left > 0;) {
        if (!lm_stream_read(stream, input + left, sizeof input - left, &got))
            return false;
        char *from = input, *to = output;
        size_t room = sizeof output;
        left += got;
        const bool stopped = iconv(converter, &from, &left, &to, &room) == (size_t)-1;
        const bool is_bad = stopped && (errno == EILSEQ || (errno == EINVAL && got == 0));
        for (const char *at = output; at < to; at++)
            line += *at == '\n';
        if (is_bad)
            return LM_BAD_FILE(stream, "line %" PRId64 " is not %s text; give another --encoding",
                               line, encoding);
        memmove(input, from, left);
        if (!lm_append_temporary(stream, copy, output, (size_t)(to - output)))
            return false;
    }
    return true;
}

bool lm_stream_recode(lm_stream *stream, const char *encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return LM_FAIL(stream->error, LUMET_EUSAGE,
                       "there is no --encoding '%.100s'; try cp1252 or utf-16, or see iconv --list",
                       encoding);
    int copy = -1;
    const bool ok = convert(stream, converter, encoding, &copy);
    iconv_close(converter);
    lm_stream_close(stream);
    stream->source = copy;
    return ok && lseek(copy, 0, SEEK_SET) == 0 && read_head(stream);
}

bool lm_stream_make_seekable(lm_stream *stream) {
    if (stream->descriptor >= 0)
        return true;
    stream->is_copy = true;
    char block[BLOCK];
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
