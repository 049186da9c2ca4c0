/* The longest common subsequence, 64 tokens at a time (Hyyrö, 2004). A word holds a column of a
 * strip of the table of lengths, with a 0 wherever the length grows going down. */
#include "kernels/plain/sequences.h"

#include <string.h>

enum { STRIP = 64 };

int64_t lm_subsequence_scratch(int64_t a_count, int64_t b_count, bool marks) {
    const int64_t kept = marks ? (a_count + STRIP - 1) / STRIP * b_count : 0;
    return (a_count + 1 + kept) * (int64_t)sizeof(uint64_t) + b_count;
}

/* From the ends back, with a match wherever there is one, and else a step along `a` if that loses
 * nothing. rouge-score chooses among equally long subsequences so. */
static void trace_back(lm_pair pair, const uint64_t *columns, uint8_t *marks) {
    memset(marks, 0, (size_t)pair.a_count);
    for (int64_t i = pair.a_count - 1, j = pair.b_count - 1; i >= 0 && j >= 0;) {
        if (pair.a[i] == pair.b[j])
            marks[i--] = 1, j--;
        else if (columns[i / STRIP * pair.b_count + j] >> i % STRIP & 1)
            i--;
        else
            j--;
    }
}

int64_t lm_common_subsequence(lm_pair pair, void *scratch, uint8_t *marks) {
    uint64_t *rows_of = memset(scratch, 0, (size_t)(pair.vocabulary + 1) * sizeof(uint64_t)),
             *columns = rows_of + pair.vocabulary + 1;
    uint8_t *carries =
        (uint8_t *)(columns + (marks ? (pair.a_count + STRIP - 1) / STRIP * pair.b_count : 0));
    memset(carries, 0, (size_t)pair.b_count);
    int64_t length = 0;
    for (int64_t top = 0; top < pair.a_count; top += STRIP) {
        const int height = (int)lm_min(STRIP, pair.a_count - top);
        for (int i = 0; i < height; i++)
            rows_of[pair.a[top + i]] |= UINT64_C(1) << i;
        uint64_t level = UINT64_MAX;
        for (int64_t j = 0; j < pair.b_count; j++) {
            const uint64_t matched = level & rows_of[pair.b[j]], sum = level + matched + carries[j];
            carries[j] = (uint8_t)(((level & matched) | (level & ~sum)) >> (STRIP - 1));
            level = sum | (level - matched);
            if (marks)
                columns[top / STRIP * pair.b_count + j] = level;
        }
        length += __builtin_popcountll(~level);
        for (int i = 0; i < height; i++)
            rows_of[pair.a[top + i]] = 0;
    }
    if (marks)
        trace_back(pair, columns, marks);
    return length;
}
