#include "plan/mapping_table.h"

#include <inttypes.h>

mapping *mapping_table_add(mapping_table *t, source_name name) {
    size_t offset = t->names.size;
    if (buffer_append(&t->names, name.file, strlen(name.file) + 1) != H5READER_OK ||
        buffer_append(&t->names, name.dataset, strlen(name.dataset) + 1) != H5READER_OK) {
        return NULL;
    }
    mapping *added = buffer_extend(&t->mappings, sizeof *added);
    if (added != NULL) {
        *added = (mapping){.name_offset = offset};
    }
    return added;
}

static int compare_sources(const void *a, const void *b) {
    const source_name *left = &((const mapped_source *)a)->name;
    const source_name *right = &((const mapped_source *)b)->name;
    int order = strcmp(left->file, right->file);
    return order != 0 ? order : strcmp(left->dataset, right->dataset);
}

static h5reader_status number_sources(mapping_table *t) {
    mapped_source *sources = t->sources = allocate(mapping_count(t), sizeof *sources);
    TRY(allocated(sources));
    /* Until they are sorted and merged, `file` says which mapping each came from. */
    for (size_t i = 0; i < mapping_count(t); i++) {
        const char *file = (const char *)t->names.data + mapping_at(t, i)->name_offset;
        sources[i] = (mapped_source){{file, file + strlen(file) + 1}, i};
    }
    qsort(sources, mapping_count(t), sizeof *sources, compare_sources);
    for (size_t i = 0; i < mapping_count(t); i++) {
        mapped_source next = sources[i];
        const mapped_source *last = i > 0 ? &sources[t->source_count - 1] : NULL;
        t->file_count += last == NULL || strcmp(last->name.file, next.name.file) != 0;
        if (last == NULL || compare_sources(last, &next) != 0) {
            sources[t->source_count++] = (mapped_source){next.name, t->file_count - 1};
        }
        mapping_at(t, next.file)->source = t->source_count - 1;
    }
    return H5READER_OK;
}

static h5reader_status bind_mapping(mapping *m, size_t axis_count, const uint64_t *shape) {
    if (m->virtual_side.axis_count != axis_count) {
        return FAIL(H5READER_ERROR_FORMAT, "a mapping does not have its dataset's axes");
    }
    TRY(hyperslab_bind(&m->virtual_side, shape));
    TRY(hyperslab_bind(&m->source_side, NULL));
    return m->source_side.axis_count == 0 || m->source_side.size == m->virtual_side.size
               ? H5READER_OK
               : FAIL(H5READER_ERROR_FORMAT, "the two sides of a mapping differ in size");
}

h5reader_status mapping_table_finish(mapping_table *t, size_t axis_count, const uint64_t *shape) {
    for (size_t i = 0; i < mapping_count(t); i++) {
        TRY(bind_mapping(mapping_at(t, i), axis_count, shape));
    }
    TRY(number_sources(t));
    const h5reader_range **boxes = allocate(mapping_count(t), sizeof(h5reader_range *));
    TRY(allocated((void *)boxes));
    for (size_t i = 0; i < mapping_count(t); i++) {
        boxes[i] = mapping_at(t, i)->virtual_side.bounds;
    }
    h5reader_status status = box_index_create(&t->index, axis_count, boxes, mapping_count(t));
    free((void *)boxes);
    return status;
}

void mapping_table_free(mapping_table *t) {
    for (size_t i = 0; i < mapping_count(t); i++) {
        hyperslab_free(&mapping_at(t, i)->virtual_side);
        hyperslab_free(&mapping_at(t, i)->source_side);
    }
    buffer_free(&t->mappings);
    buffer_free(&t->names);
    free(t->sources);
    box_index_free(&t->index);
}

static bool is_as_known(const mapping *m, size_t axis_count, const uint64_t *shape) {
    if (m->known != SOURCE_MEASURED) {
        return m->known == SOURCE_UNKNOWN;
    }
    bool is_same = axis_count == m->source_side.axis_count;
    for (size_t k = 0; is_same && k < axis_count; k++) {
        is_same = shape[k] == m->source_side.bounds[k].end;
    }
    return is_same;
}

h5reader_status mapping_source_side(const mapping *m, size_t axis_count, const uint64_t *shape,
                                    whole_source *room, const hyperslab **side) {
    *side = &m->source_side;
    if (!is_as_known(m, axis_count, shape)) {
        return FAIL(H5READER_ERROR_CHANGED, "it %s when the dataset was opened",
                    m->known == SOURCE_ABSENT ? "was missing" : "had another shape");
    }
    if (m->source_side.axis_count > 0) {
        return m->source_side.axis_count == axis_count
                   ? H5READER_OK
                   : FAIL(H5READER_ERROR_FORMAT, "it has %zu axes, but is mapped with %zu",
                          axis_count, m->source_side.axis_count);
    }
    uint64_t size = m->virtual_side.size;
    uint64_t row = 1;
    for (size_t k = 1; k < axis_count; k++) {
        row *= shape[k];
    }
    for (size_t k = 0; k < axis_count; k++) {
        uint64_t length = k > 0 ? shape[k] : size / larger(row, 1);
        room->bounds[k] = (h5reader_range){0, length};
        room->axes[k] = axis_of_range(0, length);
        room->axes[k].extent = length;
    }
    room->side = (hyperslab){.axis_count = axis_count,
                             .size = size,
                             .bounds = room->bounds,
                             .indices = {.axis_count = axis_count, .axes = room->axes}};
    *side = &room->side;
    /* The file does not record the shape that the source had. If it has gained or lost rows since,
     * and its rows still match the virtual side's, those that are there can be placed. */
    size_t partners[H5READER_MAX_AXES];
    if (row * shape[0] == size ||
        (row > 0 && size % row == 0 && hyperslab_pair_axes(&m->virtual_side, *side, partners))) {
        return H5READER_OK;
    }
    return FAIL(H5READER_ERROR_FORMAT,
                "it has %" PRIu64 " elements, but is mapped whole to %" PRIu64, row * shape[0],
                size);
}
