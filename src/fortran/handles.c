/* Readers, files and datasets. h5reader.f90 declares these procedures. */
#include "arguments.h"

#include <h5reader/joined.h>
#include <stdlib.h>

void h5reader_fortran_create(h5reader **reader, argument comm, argument options, int *stat,
                             argument errmsg) {
    h5reader_mpi_family family = H5READER_MPI_NONE;
    int64_t handle = 0;
    char *text = h5reader_f_text(options);
    *reader = NULL;
    if (h5reader_f_communicator(comm, &family, &handle) == H5READER_OK) {
        *reader = comm != NULL ? h5reader_create_from_handle(family, handle, text)
                               : h5reader_create(text);
    }
    free(text);
    h5reader_f_report(status_of(*reader), stat, errmsg);
}

int h5reader_fortran_rank(h5reader *const *reader) {
    return h5reader_rank(*reader);
}

int h5reader_fortran_rank_count(h5reader *const *reader) {
    return h5reader_rank_count(*reader);
}

void h5reader_fortran_open_file(h5reader_file **file, h5reader *const *reader, argument path,
                                int *stat, argument errmsg) {
    char *text = h5reader_f_text(path);
    *file = h5reader_open_file(*reader, text);
    free(text);
    h5reader_f_report(status_of(*file), stat, errmsg);
}

void h5reader_fortran_open_view(h5reader_file **view, h5reader_file *const *file, argument group,
                                int *stat, argument errmsg) {
    char *text = h5reader_f_text(group);
    *view = h5reader_open_view(*file, text);
    free(text);
    h5reader_f_report(status_of(*view), stat, errmsg);
}

void h5reader_fortran_open_dataset(h5reader_dataset **dataset, h5reader_file *const *file,
                                   argument name, argument attribute, argument field, int *stat,
                                   argument errmsg) {
    char *texts[] = {h5reader_f_text(name), h5reader_f_text(attribute), h5reader_f_text(field)};
    *dataset = attribute != NULL ? h5reader_open_attribute(*file, texts[0], texts[1])
                                 : h5reader_open_dataset(*file, texts[0]);
    if (field != NULL && *dataset != NULL) {
        h5reader_dataset *whole = *dataset;
        *dataset = h5reader_open_field(whole, texts[2]);
        h5reader_close_dataset(whole);
    }
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        free(texts[i]);
    }
    h5reader_f_report(status_of(*dataset), stat, errmsg);
}

/* origins(:, i) is where part i begins. A flat array is for parts of one axis. */
static uint64_t *take_origins(argument origins, h5reader_join_options *options) {
    size_t count = 0;
    uint64_t *numbers = h5reader_f_indices(origins, 1, "origins", &count);
    options->origins = numbers;
    if (numbers != NULL && count > 0) {
        options->origin_axes = origins->rank > 1 ? (size_t)origins->dim[0].extent : 1;
        options->origin_count = count / options->origin_axes;
        h5reader_f_reverse_rows(numbers, count, options->origin_axes);
    }
    return numbers;
}

void h5reader_fortran_open_joined(h5reader_dataset **dataset, h5reader *const *reader,
                                  argument paths, argument name, argument origins, int *stat,
                                  argument errmsg) {
    h5reader_join_options options = {.struct_size = sizeof options};
    uint64_t *numbers = origins != NULL ? take_origins(origins, &options) : NULL;
    h5reader_status status =
        h5reader_agree(*reader, origins != NULL ? status_of(numbers) : H5READER_OK, NULL);
    array given = h5reader_f_array(paths);
    char **texts = (char **)h5reader_f_allocate(given.size + 1, sizeof *texts);
    for (size_t i = 0; i < given.size; i++) {
        texts[i] = h5reader_f_trimmed(h5reader_f_element(&given, i), given.element_bytes);
    }
    texts[given.size] = h5reader_f_text(name);
    *dataset = status == H5READER_OK ? h5reader_open_joined(*reader, (const char *const *)texts,
                                                            given.size, texts[given.size], &options)
                                     : NULL;
    for (size_t i = 0; i <= given.size; i++) {
        free(texts[i]);
    }
    free((void *)texts);
    free(numbers);
    h5reader_f_report(status_of(*dataset), stat, errmsg);
}

void h5reader_fortran_find(h5reader_file *const *file, argument path, bool *found, int *stat,
                           argument errmsg) {
    h5reader_object_kind kind = H5READER_OBJECT_ABSENT;
    char *text = h5reader_f_text(path);
    h5reader_status status = h5reader_find_object(*file, text, &kind);
    free(text);
    *found = kind == H5READER_OBJECT_GROUP || kind == H5READER_OBJECT_DATASET;
    h5reader_f_report(status, stat, errmsg);
}

/* Gives the number of names, for the module to allocate. */
int h5reader_fortran_get_listing(h5reader_file *const *file, argument path,
                                 const bool *of_attributes, h5reader_listing **listing) {
    char *text = h5reader_f_text(path);
    *listing = (*of_attributes ? h5reader_list_attributes : h5reader_list_group)(*file, text);
    free(text);
    return *listing != NULL ? (int)(*listing)->count : 0;
}

void h5reader_fortran_take_names(h5reader_listing *const *listing, argument names, int *stat,
                                 argument errmsg) {
    h5reader_status status = status_of(*listing);
    array a = h5reader_f_array(names);
    for (size_t i = 0; *listing != NULL && status == H5READER_OK && i < a.size; i++) {
        status =
            h5reader_f_store_text((*listing)->names[i], h5reader_f_element(&a, i), a.element_bytes);
    }
    h5reader_listing_free(*listing);
    h5reader_f_report(status, stat, errmsg);
}

/* A dataset that is not open has no axes. */
int h5reader_fortran_get_shape(h5reader_dataset *const *dataset, int64_t *extents) {
    const h5reader_dataset_info *info = *dataset != NULL ? h5reader_describe(*dataset) : NULL;
    size_t axis_count = info != NULL ? info->axis_count : 0;
    for (size_t k = 0; k < axis_count; k++) {
        extents[k] = (int64_t)info->shape[axis_count - 1 - k];
    }
    return (int)axis_count;
}

void h5reader_fortran_close_reader(h5reader **reader) {
    h5reader_destroy(*reader);
    *reader = NULL;
}

void h5reader_fortran_close_file(h5reader_file **file) {
    h5reader_close_file(*file);
    *file = NULL;
}

void h5reader_fortran_close_dataset(h5reader_dataset **dataset) {
    h5reader_close_dataset(*dataset);
    *dataset = NULL;
}
