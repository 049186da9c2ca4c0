/* .npy, .npz and safetensors. The last byte picks the flags. */
#include "fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (size > 9 &&
        (memcmp(bytes, "\x93NUMPY", 6) == 0 || memcmp(bytes, "PK", 2) == 0 || bytes[8] == '{'))
        read_as_data(bytes, size - 1, bytes[size - 1]);
    return 0;
}
