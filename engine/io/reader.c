#include "io/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_COLUMNS = 1 << 20 };

bool lm_resize(lm_error *error, void *block_address, size_t count, size_t size) {
    void *block;
    size_t bytes;
    memcpy(&block, block_address, sizeof block);
    block = __builtin_mul_overflow(count, size, &bytes) || bytes >> 40
                ? NULL
                : realloc(block, bytes ? bytes : 1);
    if (!block)
        return LM_FAIL(error, LUMET_ENOMEM, "out of memory while reading; try a smaller --batch");
    memcpy(block_address, &block, sizeof block);
    return true;
}

bool lm_reader_add_column(lm_reader *reader, const char *name, size_t length) {
    if (reader->count == MOST_COLUMNS)
        return LM_BAD_FILE(
            reader, "there are more than %d columns; save so many as one array in a .npy file",
            MOST_COLUMNS);
    const bool full =
        (reader->count & (reader->count - 1)) == 0; /* room doubles at powers of two */
    char *copy = NULL;
    if ((full && !lm_resize(reader->error, &reader->columns, 2 * reader->count + 1,
                            sizeof *reader->columns)) ||
        !lm_resize(reader->error, &copy, length + 1, 1))
        return false;
    memcpy(copy, name, length);
    copy[length] = '\0';
    reader->columns[reader->count++] = (lm_column){.name = copy};
    return true;
}

/* Formats read parts of a file twice, which a pipe cannot do. */
static bool spool(lm_reader *reader) {
    FILE *pipe = reader->file, *copy = tmpfile();
    char block[1 << 16];
    bool ok = copy != NULL;
    for (size_t got; ok && (got = fread(block, 1, sizeof block, pipe)) > 0;)
        ok = fwrite(block, 1, got, copy) == got;
    ok = (ok && !ferror(pipe) && fflush(copy) == 0) ||
         LM_BAD_FILE(reader, "cannot copy it to a temporary file: %s", strerror(errno));
    if (pipe != stdin)
        fclose(pipe);
    reader->file = copy;
    return ok;
}

static bool starts_with(const char *bytes, const char *magic) {
    return memcmp(bytes, magic, strlen(magic)) == 0;
}

static bool open_by_content(lm_reader *reader) {
    static const char *const unreadable[][2] = {
        {"\x1f\x8b", "it is compressed with gzip; unpack it, or pipe it in: zcat FILE | lumet run "
                     "... --data -"},
        {"\xff\xfe", "it is UTF-16 text; save it as UTF-8"},
        {"\xfe\xff", "it is UTF-16 text; save it as UTF-8"},
        {"PAR1", "it is a Parquet file; save it as CSV, .npy or .npz"},
    };
    char start[8] = {0};
    rewind(reader->file);
    if (fread(start, 1, sizeof start, reader->file) == 0)
        return LM_BAD_FILE(reader, "%s", "the file is empty");
    rewind(reader->file);
    for (size_t i = 0; i < LM_LENGTH(unreadable); i++)
        if (starts_with(start, unreadable[i][0]))
            return LM_BAD_FILE(reader, "%s", unreadable[i][1]);
    if (starts_with(start, "PK\3\4") || starts_with(start, "PK\5\6"))
        return lm_open_npz(reader);
    return starts_with(start, "\x93") ? lm_open_npy(reader) : lm_open_csv(reader);
}

bool lm_reader_open(lm_reader *reader, const char *path, lm_error *error) {
    const bool standard = strcmp(path, "-") == 0;
    *reader = (lm_reader){.path = standard ? "standard input" : path,
                          .error = error,
                          .file = standard ? stdin : fopen(path, "rb")};
    struct stat status;
    if (!reader->file || fstat(fileno(reader->file), &status) != 0)
        return LM_BAD_FILE(reader, "%s; check the path", strerror(errno));
    if (S_ISDIR(status.st_mode))
        return LM_BAD_FILE(reader, "%s", "it is a folder; name a .csv, .npy or .npz file");
    return ((S_ISREG(status.st_mode) && !standard) || spool(reader)) && open_by_content(reader);
}

void lm_reader_close(lm_reader *reader) {
    if (reader->format)
        reader->format->close(reader);
    for (size_t i = 0; i < reader->count; i++)
        free(reader->columns[i].name);
    free(reader->columns);
    if (reader->file && reader->file != stdin)
        fclose(reader->file);
}
