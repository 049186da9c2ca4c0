/* With LUMET_FILES=OFF, this stands in for data_files.c, text.c and metrics/saving.c. */
#include "bind/binding.h"

#include "base/utf8.h"

typedef enum feature { READING, SAVING, UNICODE, LABELS } feature;

_Noreturn static void refuse_feature(lm_call *call, feature wanted) {
    static const char *const needs[] = {
        [READING] = "reading data files",
        [SAVING] = "saving and loading",
        [UNICODE] = "splitting, searching and recoding text",
        [LABELS] = "comparing labels and names that are not ASCII",
    };
    call->name = NULL;
    lm_raise(call, LUMET_EUSAGE,
             "%s is left out of this lumet, which was built with -DLUMET_FILES=OFF; build it with "
             "-DLUMET_FILES=ON",
             needs[wanted]);
}

static int refuse(lm_call *call) {
    refuse_feature(call, (feature)call->variant);
}

/* core.fold(text), which for ASCII gives what text.c does. */
static int fold(lm_call *call) {
    size_t size, kept = 0;
    const char *text = luaL_checklstring(call->L, 1, &size);
    if (lm_ascii_length(text, size) < size)
        refuse_feature(call, LABELS);
    char *folded = lua_newuserdata(call->L, size);
    for (size_t i = 0; i < size; i++)
        if (text[i] > ' ')
            folded[kept++] =
                (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
    lua_pushlstring(call->L, folded, kept - (kept > 1 && folded[kept - 1] == '.'));
    return 1;
}

/* core.checksum(bytes): zlib's CRC-32, by which merging and reloading know a script. */
static int checksum(lm_call *call) {
    size_t size;
    const char *bytes = luaL_checklstring(call->L, 1, &size);
    uint32_t sum = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        sum ^= (uint8_t)bytes[i];
        for (int bit = 0; bit < 8; bit++)
            sum = sum >> 1 ^ (sum & 1 ? UINT32_C(0xedb88320) : 0);
    }
    lua_pushinteger(call->L, ~sum);
    return 1;
}

const lm_function lm_file_functions[] = {{"read", refuse, READING}, {NULL}};

const lm_function lm_text_functions[] = {
    {"fold", fold},
    {"recode_text", refuse, UNICODE},
    {"cut_text", refuse, UNICODE},
    {"search_text", refuse, UNICODE},
    {NULL},
};

const lm_function lm_saving_functions[] = {
    {"checksum", checksum},
    {"write_state", refuse, SAVING},
    {"read_state", refuse, SAVING},
    {"write_file", refuse, SAVING},
    {NULL},
};
