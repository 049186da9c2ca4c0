/* COCO's two JSON files, as records with a row for each image: the annotations, and a list of
 * detections. Only the first says what the images are, so it must be opened first. */
#include "io/formats/formats.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

typedef struct placed_box {
    int64_t row;
    size_t index;
} placed_box;

typedef struct coco_file {
    json_t *whole;
    const json_t *boxes;
    placed_box *order;
    size_t count, next;
    int64_t row;
} coco_file;

/* Whole numbers, and then texts. */
static int compare_ids(const void *first, const void *second) {
    const json_t *a = *(const json_t *const *)first, *b = *(const json_t *const *)second;
    if (json_is_string(a) && json_is_string(b))
        return strcmp(json_string_value(a), json_string_value(b));
    if (json_is_string(a) || json_is_string(b))
        return json_is_string(a) - json_is_string(b);
    return (json_number_value(a) > json_number_value(b)) -
           (json_number_value(a) < json_number_value(b));
}

static int compare_places(const void *first, const void *second) {
    const placed_box *a = first, *b = second;
    return a->row != b->row ? (a->row > b->row) - (a->row < b->row)
                            : (a->index > b->index) - (a->index < b->index);
}

/* By id, as pycocotools takes them, since that order settles tied scores. */
static bool list_images(lm_reader *reader, const json_t *images) {
    lm_shared_reading *shared = reader->reading->shared;
    const size_t count = json_array_size(images);
    if (!lm_resize(reader->error, &shared->image_ids, count, sizeof(json_t *)))
        return false;
    for (size_t i = 0; i < count; i++) {
        const json_t *id = shared->image_ids[i] = json_object_get(json_array_get(images, i), "id");
        if (!json_is_number(id) && !json_is_string(id))
            return LM_BAD_FILE(reader, "image %zu (counting from 0) has no id; give it one", i);
    }
    qsort((void *)shared->image_ids, count, sizeof(json_t *), compare_ids);
    shared->image_count = 0;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || compare_ids(&shared->image_ids[i], &shared->image_ids[i - 1]) != 0)
            shared->image_ids[shared->image_count++] = shared->image_ids[i];
    return true;
}

static bool is_box(const json_t *box, bool is_true) {
    const json_t *corners = json_object_get(box, "bbox");
    bool is_sound = json_array_size(corners) == 4 &&
                    json_is_number(json_object_get(box, "category_id")) &&
                    (is_true || json_is_number(json_object_get(box, "score")));
    for (size_t i = 0; is_sound && i < 4; i++)
        is_sound = json_is_number(json_array_get(corners, i));
    return is_sound;
}

static bool holds_truth(const coco_file *file) {
    return json_is_object(file->whole) && !json_object_get(json_array_get(file->boxes, 0), "score");
}

static bool prepare(lm_reader *reader, lm_classes *classes LM_UNUSED) {
    coco_file *file = reader->state;
    const lm_shared_reading *shared = reader->reading->shared;
    if (!shared->image_ids)
        return LM_BAD_FILE(reader, "%s",
                           "it lists detections, but not the images; give COCO's annotation file "
                           "as the truth");
    file->count = json_array_size(file->boxes);
    if (!lm_resize(reader->error, &file->order, file->count, sizeof *file->order))
        return false;
    for (size_t i = 0; i < file->count; i++) {
        const json_t *box = json_array_get(file->boxes, i), *id = json_object_get(box, "image_id");
        const json_t **image =
            id ? (const json_t **)bsearch((const void *)&id, (const void *)shared->image_ids,
                                          shared->image_count, sizeof(json_t *), compare_ids)
               : NULL;
        if (!image || !is_box(box, holds_truth(file)))
            return LM_BAD_FILE(reader, "box %zu (counting from 0) %s", i,
                               image ? "needs a bbox of four numbers, a category_id, and if it is "
                                       "a detection a score"
                                     : "has no image_id that the annotations list; check that "
                                       "the two files belong together");
        file->order[i] = (placed_box){image - shared->image_ids, i};
    }
    qsort(file->order, file->count, sizeof *file->order, compare_places);
    lm_column *column = reader->columns;
    column->is_nested = true;
    column->shape.sizes[0] = (int64_t)shared->image_count;
    column->row_bytes = (int64_t)(64 * file->count / (shared->image_count + 1));
    return true;
}

typedef enum field { BOXES, LABELS, SCORES, AREA, ISCROWD } field;

static bool add_item(lm_nested *items, field which, const json_t *box, lm_error *error) {
    const json_t *corners = json_object_get(box, "bbox"), *area = json_object_get(box, "area"),
                 *crowd = json_object_get(box, "iscrowd");
    lm_nested *numbers;
    switch (which) {
    case BOXES:
        for (size_t i = 0; i < 4; i++)
            if (!(numbers = lm_nested_items(items, error)) ||
                !lm_nested_add_real(numbers, json_number_value(json_array_get(corners, i)), error))
                return false;
        return lm_nested_end_list(items, error);
    case AREA:
        return lm_nested_add_real(items,
                                  json_is_number(area)
                                      ? json_number_value(area)
                                      : json_number_value(json_array_get(corners, 2)) *
                                            json_number_value(json_array_get(corners, 3)),
                                  error);
    case ISCROWD:
        return lm_nested_add_integer(items, json_is_true(crowd) || json_number_value(crowd) != 0,
                                     error);
    default:
        return lm_nested_add_real(
            items,
            json_number_value(json_object_get(box, which == LABELS ? "category_id" : "score")),
            error);
    }
}

static bool add_image(coco_file *file, lm_nested *records, lm_error *error) {
    static const char *const names[] = {"boxes", "labels", "scores", "area", "iscrowd"};
    const size_t first = file->next;
    while (file->next < file->count && file->order[file->next].row == file->row)
        file->next++;
    file->row++;
    for (field which = BOXES; which <= (holds_truth(file) ? ISCROWD : SCORES); which++) {
        if (which == SCORES && holds_truth(file))
            continue;
        lm_nested *lists = lm_nested_field(records, names[which], error),
                  *items = lists ? lm_nested_items(lists, error) : NULL;
        for (size_t i = first; items && i < file->next; i++)
            if (!add_item(items, which, json_array_get(file->boxes, file->order[i].index), error))
                return false;
        if (!items || !lm_nested_end_list(lists, error))
            return false;
    }
    return lm_nested_end_record(records, error);
}

static bool read_images(lm_reader *reader, int64_t rows) {
    lm_nested_clear(&reader->columns->nested);
    while (rows-- > 0)
        if (!add_image(reader->state, &reader->columns->nested, reader->error))
            return false;
    return true;
}

static void close_coco(lm_reader *reader) {
    coco_file *file = reader->state;
    json_decref(file->whole);
    free(file->order);
}

static size_t read_more(void *into, size_t size, void *stream) {
    size_t got;
    return lm_stream_read(stream, into, size, &got) ? got : (size_t)-1;
}

bool lm_open_coco(lm_reader *reader) {
    static const lm_format format = {prepare, read_images, close_coco};
    if (!lm_reader_start(reader, &format, sizeof(coco_file)))
        return false;
    coco_file *file = reader->state;
    char mark[3];
    size_t got;
    json_error_t fault;
    reader->error->status = LUMET_OK;
    if (memcmp(reader->stream.head, "\xef\xbb\xbf", sizeof mark) == 0 &&
        !lm_stream_read(&reader->stream, mark, sizeof mark, &got))
        return false;
    if (!(file->whole = json_load_callback(read_more, &reader->stream, 0, &fault)))
        return reader->error->status == LUMET_OK &&
               LM_BAD_FILE(reader,
                           "line %d is not JSON, as COCO's files are (%s); if it is JSON Lines, "
                           "name it .jsonl",
                           fault.line, fault.text);
    const json_t *images = json_object_get(file->whole, "images");
    file->boxes =
        json_is_array(file->whole) ? file->whole : json_object_get(file->whole, "annotations");
    if (!json_is_array(file->boxes))
        return LM_BAD_FILE(reader, "%s",
                           "it is neither COCO's annotations nor a list of detections; if it is "
                           "JSON Lines, name it .jsonl");
    return (!json_is_array(images) || reader->reading->shared->image_ids ||
            list_images(reader, images)) &&
           lm_reader_add_column(reader, "boxes", 5);
}
