/* Text, lists and records, in JSON Lines, CSV, plain sentences and COCO's files. The last two bytes
 * pick the flags and the kind. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (size > 1)
        read_as_data(bytes, size - 2, bytes[size - 2] | (unsigned)bytes[size - 1] << 8);
    return 0;
}
