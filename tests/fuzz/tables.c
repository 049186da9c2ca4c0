/* CSV and JSON Lines. The last byte picks the flags. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (size > 0)
        read_as_data(bytes, size - 1, bytes[size - 1]);
    return 0;
}
