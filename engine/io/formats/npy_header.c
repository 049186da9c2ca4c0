#include "io/formats/npy_header.h"

#include "tensor/dtype.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char damaged[] = "its header is damaged; save the array again";

static bool take(const char **at, const char *token) {
    *at += strspn(*at, " \t\r\n");
    const bool found = strncmp(*at, token, strlen(token)) == 0;
    *at += found ? strlen(token) : 0;
    return found;
}

static bool take_string(const char **at, char *text, size_t size) {
    if (!take(at, "'") && !take(at, "\""))
        return false;
    const char *end = strchr(*at, (*at)[-1]);
    if (!end || (size_t)(end - *at) >= size)
        return false;
    memcpy(text, *at, (size_t)(end - *at));
    text[end - *at] = '\0';
    *at = end + 1;
    return true;
}

static const char *take_dtype(const char **at, lm_npy_header *header) {
    static const char *const codes[LM_DTYPE_COUNT] = {
        [LUMET_BOOL] = "b1",    [LUMET_INT8] = "i1",    [LUMET_INT16] = "i2",
        [LUMET_INT32] = "i4",   [LUMET_INT64] = "i8",   [LUMET_UINT8] = "u1",
        [LUMET_UINT16] = "u2",  [LUMET_UINT32] = "u4",  [LUMET_UINT64] = "u8",
        [LUMET_FLOAT16] = "f2", [LUMET_FLOAT32] = "f4", [LUMET_FLOAT64] = "f8"};
    char descr[32];
    if (!take_string(at, descr, sizeof descr))
        return take(at, "[")
                   ? "it holds records with fields; save each field as an array of a .npz file"
                   : damaged;
    const char *code = descr + (descr[0] && strchr("<>|=", descr[0]));
    header->swapped = descr[0] == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '>' : '<');
    for (int dtype = 0; dtype < LM_DTYPE_COUNT; dtype++) {
        header->dtype = (lumet_dtype)dtype;
        if (codes[dtype] && strcmp(code, codes[dtype]) == 0)
            return NULL;
    }
    if (code[0] == 'O')
        return "it holds pickled Python objects, which are never loaded; save it with "
               ".astype(float)";
    if (code[0] == 'U' || code[0] == 'S')
        return "it holds text; save class ids instead, or put the labels in a CSV file";
    return "its dtype is not bool, an integer, or a float of up to 64 bits; save it with "
           ".astype('float32')";
}

static const char *take_shape(const char **at, lm_shape *shape) {
    if (!take(at, "("))
        return damaged;
    for (shape->rank = 0; !take(at, ")"); take(at, ",")) {
        if (!isdigit((unsigned char)**at))
            return damaged;
        if (shape->rank == LUMET_MAX_RANK)
            return "it has more than 8 axes; reshape it";
        char *end;
        shape->sizes[shape->rank++] = strtoll(*at, &end, 10);
        *at = end + (*end == 'L');
    }
    return lm_checked_count(shape->rank, shape->sizes) < 0
               ? "its header claims an impossibly large shape; save the array again"
               : NULL;
}

const char *lm_parse_npy_header(const char *text, lm_npy_header *header) {
    enum { DESCR = 1, ORDER = 2, SHAPE = 4 };
    int seen = 0;
    if (!take(&text, "{"))
        return damaged;
    for (char key[16]; !take(&text, "}"); take(&text, ",")) {
        const char *fault = damaged;
        if (!take_string(&text, key, sizeof key) || !take(&text, ":"))
            return damaged;
        if (strcmp(key, "descr") == 0) {
            seen |= DESCR;
            fault = take_dtype(&text, header);
        } else if (strcmp(key, "shape") == 0) {
            seen |= SHAPE;
            fault = take_shape(&text, &header->shape);
        } else if (strcmp(key, "fortran_order") == 0) {
            seen |= ORDER;
            header->fortran_order = take(&text, "True");
            fault = header->fortran_order || take(&text, "False") ? NULL : damaged;
        }
        if (fault)
            return fault;
    }
    return seen == (DESCR | ORDER | SHAPE) ? NULL : damaged;
}
