#include "io/formats/formats.h"

#include "io/arrow/reader.h"

#include <string.h>

static bool starts_with(const char *bytes, const char *magic) {
    return strncmp(bytes, magic, strlen(magic)) == 0;
}

/* It has no magic number, but text would not have this byte before a brace. */
static bool looks_like_safetensors(const char *head) {
    const unsigned char top_of_length = (unsigned char)head[7];
    return head[8] == '{' && (top_of_length < '\t' || top_of_length > '~');
}

static bool looks_like_json(const char *head) {
    head += starts_with(head, "\xef\xbb\xbf") ? 3 : 0;
    head += strspn(head, " \t\r\n");
    return head[0] == '{' || (head[0] == '[' && strspn(head + 1, " \r\n{[\"-0123456789") > 0);
}

static bool open_by_content(lm_reader *reader, lm_kind kind) {
    static const char utf16[] = "it is UTF-16 text; save it as UTF-8, or give --encoding utf-16",
                      packed[] = "it is compressed, but not with gzip; unpack it, or pipe it in",
                      pickled[] = "it holds pickled Python objects, which are never loaded; save "
                                  "the arrays with numpy.savez";
    static const char *const unreadable[][2] = {
        {"\xff\xfe", utf16},
        {"\xfe\xff", utf16},
        {"\x28\xb5\x2f\xfd", packed},
        {"\xfd\x37zXZ", packed},
        {"BZh91AY", packed},
        {"\x80\2", pickled},
        {"\x80\3", pickled},
        {"\x80\4", pickled},
        {"\x80\5", pickled},
        {"ARROW1", "it is an Arrow or Feather file; save it as Parquet"},
        {"\x89HDF", "it is an HDF5 file; save the arrays with numpy.savez"},
    };
    const char *head = reader->stream.head;
    if (reader->stream.head_length == 0)
        return LM_BAD_FILE(reader, "%s", "it is empty; check the step that wrote it");
    if (starts_with(head, "\x93NUM"))
        return lm_open_npy(reader);
    if (starts_with(head, "PK\3\4") || starts_with(head, "PK\5\6"))
        return lm_open_npz(reader);
    if (starts_with(head, "PAR1\x15"))
        return lm_open_parquet(reader);
    const bool holds_sentences = (kind == LM_FREE_TEXT || kind == LM_REFERENCES) &&
                                 !lm_has_ending(reader->path, ".csv .tsv .json .jsonl .ndjson");
    if (!holds_sentences && looks_like_safetensors(head))
        return lm_open_safetensors(reader);
    if (reader->reading->encoding && !lm_stream_recode(&reader->stream, reader->reading->encoding))
        return false;
    for (size_t i = 0; i < LM_LENGTH(unreadable); i++)
        if (starts_with(head, unreadable[i][0]))
            return LM_BAD_FILE(reader, "%s", unreadable[i][1]);
    if (holds_sentences)
        return lm_open_sentences(reader);
    if (kind == LM_ANY_RECORDS && lm_has_ending(reader->path, ".json"))
        return lm_open_coco(reader);
    return looks_like_json(head) ? lm_open_json_lines(reader) : lm_open_csv(reader);
}

bool lm_reader_open(lm_reader *reader, const char *path, lm_kind kind, const lm_reading *reading,
                    lm_error *error) {
    *reader = (lm_reader){.reading = reading, .error = error};
    const bool opened = lm_stream_open(&reader->stream, path, error);
    reader->path = reader->stream.path;
    return opened && open_by_content(reader, kind) &&
           (reader->count > 0 ||
            LM_BAD_FILE(reader, "%s", "it has no columns or arrays; check the step that wrote it"));
}

bool lm_reader_open_table(lm_reader *reader, const char *name, lm_arrow_stream *table,
                          const lm_reading *reading, lm_error *error) {
    *reader =
        (lm_reader){NULL, reading, name, error, {name, error, .source = -1, .descriptor = -1}};
    return lm_open_arrow_stream(reader, table);
}
