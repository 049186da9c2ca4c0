/* Each fuzzer aborts if a parser breaks a promise. The sanitizers find the rest. */
#ifndef FUZZ_H
#define FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Reads the bytes as a data file, to its end. `choices` picks among the command line's flags. */
void read_as_data(const void *bytes, size_t size, unsigned choices);

#endif
