#include "io/text/lines.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { READ_SIZE = 1 << 16, LONG_SAMPLE = 1 << 22, LONGEST_TOP = 4 * LM_LONGEST_LINE };

static bool refuse(lm_lines *lines, int64_t number, const char *fault) {
    lines->failed = true;
    return LM_BAD_FILE(lines->reader, "line %" PRId64 ": %s", number, fault);
}

static bool refuse_zero_byte(lm_lines *lines, const char *zero) {
    int64_t number = lines->number + 1;
    for (const char *at = lines->input + lines->start; at < zero; at++)
        number += *at == lines->line_end;
    return refuse(lines, number,
                  "there is a zero byte, so this is not text, or it needs --encoding; save it "
                  "as CSV or JSON Lines in UTF-8, or as .npy, .npz or safetensors");
}

/* Reads on. False if there is no more. */
static bool fill(lm_lines *lines) {
    if (!lines->keeps_top && lines->start > 0) {
        lines->end -= lines->start;
        memmove(lines->input, lines->input + lines->start, lines->end);
        lines->start = 0;
    }
    if (lines->end - lines->start > LM_LONGEST_LINE || lines->end > LONGEST_TOP)
        return refuse(lines, lines->number + 1,
                      "it is too long (the limit is 64 MB); save so many values in a .npy file");
    size_t got;
    lines->failed =
        !lm_make_room(lines->reader->error, &lines->input, &lines->capacity,
                      lines->end + READ_SIZE + 1, 1) ||
        !lm_stream_read(&lines->reader->stream, lines->input + lines->end, READ_SIZE, &got);
    if (lines->failed)
        return false;
    const lm_reader *reader = lines->reader;
    lines->bytes_read += got;
    if (reader->reading->progress && reader->stream.size > 0)
        reader->reading->progress("reading",
                                  (double)lines->bytes_read / (double)reader->stream.size);
    const char *zero = memchr(lines->input + lines->end, '\0', got);
    lines->end += got;
    lines->input[lines->end] = '\0';
    return zero ? refuse_zero_byte(lines, zero) : got > 0;
}

bool lm_lines_open(lm_lines *lines, lm_reader *reader) {
    *lines = (lm_lines){reader, .keeps_top = true, .line_end = '\n'};
    if (!fill(lines))
        return !lines->failed;
    if (lines->end >= 3 && memcmp(lines->input, "\xef\xbb\xbf", 3) == 0)
        lines->top = lines->start = 3;
    /* Excel's "Macintosh CSV" ends lines with a carriage return, and has line feeds in cells. */
    const char *feed = memchr(lines->input, '\n', lines->end);
    if (!(feed && feed > lines->input && feed[-1] == '\r') &&
        memchr(lines->input, '\r', feed ? (size_t)(feed - lines->input) : lines->end - 1))
        lines->line_end = '\r';
    return true;
}

void lm_lines_rewind(lm_lines *lines) {
    lines->start = lines->top;
    lines->number = 0;
}

void lm_lines_let_go(lm_lines *lines) {
    lines->keeps_top = false;
}

const char *lm_lines_next(lm_lines *lines, size_t *length) {
    const char *end = NULL;
    for (size_t searched = 0; !lines->failed;) {
        const size_t unread = lines->end - lines->start;
        end = memchr(lines->input + lines->start + searched, lines->line_end, unread - searched);
        searched = unread;
        if (end || !fill(lines))
            break;
    }
    if (lines->failed || lines->start == lines->end)
        return NULL;
    const char *line = lines->input + lines->start;
    *length = end ? (size_t)(end - line) : lines->end - lines->start;
    lines->start += *length + (end != NULL);
    while (*length > 0 && line[*length - 1] == '\r')
        --*length;
    lines->number++;
    return line;
}

bool lm_lines_sampled(const lm_lines *lines, int64_t wanted) {
    return lines->number >= (lines->start > LONG_SAMPLE ? 2 : wanted);
}

void lm_lines_free(lm_lines *lines) {
    free(lines->input);
    lines->input = NULL;
}
