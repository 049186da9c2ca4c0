#include "io/classes.h"

#include "io/reader.h"

#include <stdlib.h>
#include <string.h>

/* Where the name is, or would go. */
static size_t place_of(const lm_classes *classes, const char *name) {
    size_t low = 0;
    for (size_t high = classes->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (strcmp(classes->sorted[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t lm_classes_find(const lm_classes *classes, const char *name) {
    const size_t place = place_of(classes, name);
    if (place == classes->count || strcmp(classes->sorted[place].name, name) != 0)
        return -1;
    return classes->given ? classes->sorted[place].given_id : (int64_t)place;
}

bool lm_classes_add(lm_classes *classes, const char *name, size_t length, lm_error *error) {
    char *copy = NULL;
    if (!lm_resize(error, &classes->sorted, classes->count + 1, sizeof *classes->sorted) ||
        !lm_resize(error, &copy, length + 1, 1))
        return false;
    memcpy(copy, name, length);
    copy[length] = '\0';
    const size_t place = place_of(classes, copy);
    memmove(&classes->sorted[place + 1], &classes->sorted[place],
            (classes->count - place) * sizeof *classes->sorted);
    classes->sorted[place] = (lm_class_name){copy, (int64_t)classes->count++};
    return true;
}

bool lm_classes_give(lm_classes *classes, const char *list, lm_error *error) {
    classes->given = true;
    for (const char *name = list; name;) {
        name += strspn(name, " ");
        size_t length = strcspn(name, ",");
        const char *next = name[length] ? name + length + 1 : NULL;
        while (length > 0 && name[length - 1] == ' ')
            length--;
        if (!lm_classes_add(classes, name, length, error))
            return false;
        name = next;
    }
    for (size_t i = 0; i < classes->count; i++)
        if (!classes->sorted[i].name[0] ||
            (i > 0 && strcmp(classes->sorted[i].name, classes->sorted[i - 1].name) == 0))
            return LM_FAIL(error, LUMET_EUSAGE,
                           "--classes must name each class once, with commas between, not '%s'",
                           list);
    return true;
}

void lm_classes_free(lm_classes *classes) {
    for (size_t i = 0; i < classes->count; i++)
        free(classes->sorted[i].name);
    free(classes->sorted);
}
