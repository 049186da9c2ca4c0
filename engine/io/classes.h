/* The numbering of labels that are written as text. */
#ifndef LM_CLASSES_H
#define LM_CLASSES_H

#include "base/error.h"

enum { LM_MOST_CLASSES = 1 << 16 };

typedef struct lm_class_name {
    char *name;
    int64_t given_id;
} lm_class_name;

/* Zero is an empty set, which numbers its names in sorted order. */
typedef struct lm_classes {
    lm_class_name *sorted;
    size_t count;
    bool given; /* whether the user listed them, which fixes the names and their ids */
} lm_classes;

/* `list` has the names in order, with commas between. */
bool lm_classes_give(lm_classes *classes, const char *list, lm_error *error);

/* Adds a name that is not there yet. */
bool lm_classes_add(lm_classes *classes, const char *name, size_t length, lm_error *error);

/* The id of a name, or -1. */
int64_t lm_classes_find(const lm_classes *classes, const char *name);

void lm_classes_free(lm_classes *classes);

#endif
