#include "tensor/layout.h"

#include "tensor/dtype.h"

#include <string.h>

void lm_layout_init(lm_layout *layout, int rank, const int64_t *sizes, const int64_t *strides) {
    int kept = 0;
    int64_t dense_stride = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        const int64_t stride = strides ? strides[axis] : dense_stride;
        dense_stride *= sizes[axis];
        if (sizes[axis] == 1)
            continue;
        if (kept > 0 && stride == layout->strides[kept - 1] * layout->sizes[kept - 1]) {
            layout->sizes[kept - 1] *= sizes[axis];
        } else {
            layout->sizes[kept] = sizes[axis];
            layout->strides[kept++] = stride;
        }
    }
    for (; kept < 2; kept++) {
        layout->sizes[kept] = 1;
        layout->strides[kept] = 0;
    }
    layout->rank = kept;
}

bool lm_same_layout(const lm_layout *a, const lm_layout *b) {
    const size_t bytes = (size_t)a->rank * sizeof(int64_t);
    return a->rank == b->rank && memcmp(a->sizes, b->sizes, bytes) == 0 &&
           memcmp(a->strides, b->strides, bytes) == 0;
}

bool lm_is_dense(const lumet_view *view) {
    int64_t stride = 1;
    for (int axis = view->rank - 1; view->strides && axis >= 0; axis--) {
        if (view->shape[axis] != 1 && view->strides[axis] != stride)
            return false;
        stride *= view->shape[axis];
    }
    return true;
}

bool lm_is_uniform(const lumet_view *view) {
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] != 1 && (!view->strides || view->strides[axis] != 0))
            return false;
    return true;
}

void *lm_element(const lumet_view *view, int64_t position) {
    int64_t offset = view->strides ? 0 : position;
    for (int axis = view->rank - 1; view->strides && position > 0 && axis >= 0; axis--) {
        offset += position % view->shape[axis] * view->strides[axis];
        position /= view->shape[axis];
    }
    return (char *)view->data + offset * lm_dtype_size(view->dtype);
}

/* Some runs of equal length. Strides count elements. */
typedef struct plane {
    int64_t runs, run_stride, length, stride;
} plane;

enum { SHORT_RUN = 16, ACROSS = 8 /* runs that are read side by side, from the same lines */ };

/* Where the stride is a constant, as for one of a few columns, the compiler uses vectors. */
#define GATHER_BY(stride)                                                                          \
    for (int64_t i = 0; i < p.length; i++)                                                         \
    dense[i] = at[i * (stride)]

#define DEFINE_COPY(name, type)                                                                    \
    static void name(lm_transfer transfer, plane p, void *strided, void *packed) {                 \
        typedef type __attribute__((may_alias)) element;                                           \
        element *restrict dense = packed;                                                          \
        if (transfer == LM_GATHER && p.run_stride == 1 &&                                          \
            p.runs >= ACROSS) { /* a transposition */                                              \
            const element *at = strided;                                                           \
            for (int64_t first = 0; first < p.runs; first += ACROSS) {                             \
                const int64_t start = lm_min(first, p.runs - ACROSS);                              \
                for (int64_t i = 0; i < p.length; i++)                                             \
                    for (int64_t run = start; run < start + ACROSS; run++)                         \
                        dense[run * p.length + i] = at[i * p.stride + run];                        \
            }                                                                                      \
            return;                                                                                \
        }                                                                                          \
        for (int64_t run = 0; run < p.runs; run++, dense += p.length) {                            \
            element *restrict at = (element *)strided + run * p.run_stride;                        \
            if (p.stride == 1 && p.length > SHORT_RUN)                                             \
                memcpy(transfer == LM_GATHER ? dense : at, transfer == LM_GATHER ? at : dense,     \
                       (size_t)p.length * sizeof *at);                                             \
            else if (transfer != LM_GATHER)                                                        \
                for (int64_t i = 0; i < p.length; i++)                                             \
                    at[i * p.stride] = dense[i];                                                   \
            else if (p.stride == 0)                                                                \
                GATHER_BY(0);                                                                      \
            else if (p.stride == 2)                                                                \
                GATHER_BY(2);                                                                      \
            else if (p.stride == 3)                                                                \
                GATHER_BY(3);                                                                      \
            else if (p.stride == 4)                                                                \
                GATHER_BY(4);                                                                      \
            else                                                                                   \
                GATHER_BY(p.stride);                                                               \
        }                                                                                          \
    }
DEFINE_COPY(copy_1, uint8_t)
DEFINE_COPY(copy_2, uint16_t)
DEFINE_COPY(copy_4, uint32_t)
DEFINE_COPY(copy_8, uint64_t)

#define DEFINE_ADD(name, type)                                                                     \
    static void name(lm_transfer transfer LM_UNUSED, plane p, void *strided, void *packed) {       \
        typedef type element;                                                                      \
        const element *restrict dense = packed;                                                    \
        for (int64_t run = 0; run < p.runs; run++, dense += p.length) {                            \
            element *restrict at = (element *)strided + run * p.run_stride;                        \
            for (int64_t i = 0; i < p.length; i++)                                                 \
                at[i * p.stride] += dense[i];                                                      \
        }                                                                                          \
    }
DEFINE_ADD(add_4, float)
DEFINE_ADD(add_8, double)

typedef void plane_mover(lm_transfer transfer, plane p, void *strided, void *dense);

static plane_mover *choose_mover(lm_transfer transfer, int64_t element_size) {
    static plane_mover *const copiers[] = {[1] = copy_1, [2] = copy_2, [4] = copy_4, [8] = copy_8};
    if (transfer == LM_SCATTER_ADD)
        return element_size == 4 ? add_4 : add_8;
    return copiers[element_size];
}

static void move_planes(lm_transfer transfer, lm_transposer *transpose, const lm_layout *layout,
                        int64_t element_size, void *strided, int64_t start, int64_t count,
                        void *dense) {
    plane_mover *const move = choose_mover(transfer, element_size);
    const int64_t *sizes = layout->sizes, *strides = layout->strides;
    int64_t index[LUMET_MAX_RANK] = {0};
    for (int axis = 0; start > 0 && axis < layout->rank; axis++) {
        index[axis] = start % sizes[axis];
        start /= sizes[axis];
    }
    while (count > 0) {
        int64_t offset = 0;
        for (int axis = 0; axis < layout->rank; axis++)
            offset += index[axis] * strides[axis];
        plane p = {1, strides[1], lm_min(count, sizes[0] - index[0]), strides[0]};
        if (p.length == sizes[0] && count > p.length)
            p.runs = lm_min(count / p.length, sizes[1] - index[1]);
        char *const corner = (char *)strided + offset * element_size;
        if (!transpose || (p.run_stride != 1 && p.runs > 1) ||
            !transpose(p.runs, p.length, p.stride, corner, dense))
            move(transfer, p, corner, dense);
        dense = (char *)dense + p.runs * p.length * element_size;
        count -= p.runs * p.length;
        index[0] = 0;
        index[1] += p.runs;
        for (int axis = 1; axis + 1 < layout->rank && index[axis] == sizes[axis]; axis++) {
            index[axis] = 0;
            index[axis + 1]++;
        }
    }
}

void lm_move(lm_transfer transfer, const lm_layout *layout, int64_t element_size, void *strided,
             int64_t start, int64_t count, void *dense) {
    move_planes(transfer, NULL, layout, element_size, strided, start, count, dense);
}

void lm_gather_with(lm_transposer *transpose, const lm_layout *layout, int64_t element_size,
                    const void *strided, int64_t start, int64_t count, void *dense) {
    move_planes(LM_GATHER, transpose, layout, element_size, (void *)strided, start, count, dense);
}
