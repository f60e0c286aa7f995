/* A description or a catalog answers every question as HDF5 does on one process. */
#include "tree_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_failure(FILE *out) {
    const char *message = h5reader_error_message();
    fprintf(out, "status %d: %s\n", h5reader_last_status(), strstr(message, "tree.h5"));
}

static void print_type(FILE *out, const h5reader_type_info *t) {
    fprintf(out, "(%s %d %d %zu %d", t->name, t->type_class, t->type, t->native_bytes,
            t->holds_pointers);
    for (size_t i = 0; i < t->member_count; i++) {
        fprintf(out, " %s=%ld", t->member_names[i],
                t->field_types != NULL ? (long)t->field_offsets[i] : (long)t->enum_values[i]);
        if (t->field_types != NULL) {
            print_type(out, t->field_types[i]);
        }
    }
    if (t->base != NULL) {
        print_type(out, t->base);
    }
    fputc(')', out);
}

static void print_values(FILE *out, const h5reader_type_info *t, const char *values, size_t count) {
    for (const char *v = values; v < values + count * t->native_bytes; v += t->native_bytes) {
        if (t->type_class == H5READER_CLASS_COMPOUND) {
            for (size_t i = 0; i < t->member_count; i++) {
                print_values(out, t->field_types[i], v + t->field_offsets[i], 1);
            }
        } else if (t->type_class == H5READER_CLASS_ARRAY) {
            print_values(out, t->base, v, t->array_shape[0]);
        } else if (t->type_class == H5READER_CLASS_SEQUENCE) {
            const hvl_t *list = (const hvl_t *)v;
            if (list->len > 0) {
                print_values(out, t->base, list->p, list->len);
            }
        } else if (t->holds_pointers) {
            fputs(*(char *const *)v != NULL ? *(char *const *)v : "NULL", out);
        }
        for (size_t i = 0; !t->holds_pointers && i < t->native_bytes; i++) {
            fprintf(out, "%x", v[i]);
        }
        fputc(',', out);
    }
}

/* Closes it. */
static void print_dataset(FILE *out, h5reader_dataset *dataset) {
    if (dataset == NULL) {
        print_failure(out);
        return;
    }
    const h5reader_dataset_info *info = h5reader_describe(dataset);
    fprintf(out, "%s %s [%s] %s %d", info->name, info->layout, info->filters,
            info->slow_path_reason != NULL ? info->slow_path_reason : "fast", info->is_linked);
    for (size_t k = 0; k < info->axis_count; k++) {
        fprintf(out, " %ld/%ld", (long)info->shape[k],
                info->chunk_shape != NULL ? (long)info->chunk_shape[k] : 0);
    }
    print_type(out, info->element);
    char *values = test_allocate(info->size, info->element->native_bytes);
    h5reader_selection *all = h5reader_select_all();
    assert_ok(h5reader_read_selection(dataset, all, H5READER_NATIVE, values,
                                      info->size * info->element->native_bytes));
    print_values(out, info->element, values, info->size);
    fputc('\n', out);
    h5reader_free_values(dataset, values, info->size);
    free(values);
    h5reader_selection_free(all);
    h5reader_close_dataset(dataset);
}

/* Frees it. */
static void print_listing(FILE *out, h5reader_listing *listing) {
    for (size_t i = 0; listing != NULL && i < listing->count; i++) {
        fprintf(out, "%s:%d ", listing->names[i], listing->kinds[i]);
    }
    if (listing == NULL) {
        print_failure(out);
    }
    h5reader_listing_free(listing);
}

static char *answers_about(h5reader_file *file, const char *path) {
    char *text = NULL;
    FILE *out = open_memstream(&text, &(size_t){0});
    h5reader_object_kind kind = H5READER_OBJECT_ABSENT;
    h5reader_status status = h5reader_find_object(file, path, &kind);
    fprintf(out, "%d %d\n", status, kind);
    print_listing(out, h5reader_list_group(file, path));
    print_listing(out, h5reader_list_tree(file, path));
    h5reader_dataset *dataset = h5reader_open_dataset(file, path);
    if (dataset != NULL) {
        print_listing(out, h5reader_list_attributes_of(dataset));
        print_dataset(out, h5reader_open_attribute_of(dataset, "number"));
    }
    print_dataset(out, dataset);
    print_dataset(out, h5reader_open_attribute(file, path, NULL));
    print_dataset(out, h5reader_open_attribute(file, path, "absent"));
    h5reader_listing *attributes = h5reader_list_attributes(file, path);
    for (size_t i = 0; attributes != NULL && i < attributes->count; i++) {
        print_dataset(out, h5reader_open_attribute(file, path, attributes->names[i]));
        double numbers[2] = {0};
        if (h5reader_read_attribute(file, path, attributes->names[i], H5READER_FLOAT64, numbers,
                                    sizeof numbers) == H5READER_OK) {
            fprintf(out, "%g %g\n", numbers[0], numbers[1]);
        } else {
            print_failure(out);
        }
    }
    print_listing(out, attributes);
    fclose(out);
    return text;
}

static void compare_at(h5reader_file *file, h5reader_file *alone, const char *path) {
    char *found = answers_about(file, path);
    char *expected = answers_about(alone, path);
    assert_that(strcmp(found, expected) == 0, "at '%s':\n%.3000s\nand not\n%.3000s", path, found,
                expected);
    free(found);
    free(expected);
}

/* Closes the file. */
static void compare_with_one_process(h5reader_file *file) {
    static const char *const paths[] = {"/",
                                        "",
                                        ".",
                                        "absent",
                                        "zones",
                                        "zones/7",
                                        "/zones//7/./x",
                                        "zones/7/x/",
                                        "zones/7/x/y",
                                        "zones/7/x/.",
                                        "zones/399/x",
                                        "zones/400",
                                        "zones/4",
                                        "zones/..",
                                        "zone",
                                        "kinds",
                                        "kinds/",
                                        "links",
                                        "links/inner",
                                        "links/inner/up/inner/up",
                                        "links/twin",
                                        "links/soft",
                                        "links/soft/x",
                                        "links/broken",
                                        "links/broken/x",
                                        "links/far",
                                        "links/far/mixed2",
                                        "links/far/text0",
                                        "links/far/scalar"};
    assert_made(file);
    h5reader *reader = h5reader_create(NULL);
    h5reader_file *alone = h5reader_open_file(reader, tree_path());
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        compare_at(file, alone, paths[i]);
    }
    h5reader_listing *kinds = h5reader_list_group(alone, "kinds");
    for (size_t i = 0; i < kinds->count; i++) {
        char path[64];
        snprintf(path, sizeof path, "kinds/%s", kinds->names[i]);
        compare_at(file, alone, path);
    }
    h5reader_listing_free(kinds);
    h5reader_close_file(alone);
    h5reader_destroy(reader);
    h5reader_close_file(file);
}

static void descriptions_answer_as_hdf5_does(void **state) {
    (void)state;
    compare_with_one_process(test_open(tree_path(), "backend=serial"));
}

static void catalogs_answer_as_hdf5_does_however_much_they_hold(void **state) {
    (void)state;
    static const struct {
        const char *group, *size;
    } views[] = {{"/", "16MiB"},    {"/", "120KiB"},      {"/", "2KiB"},        {"/", "0"},
                 {"links", "1MiB"}, {"./zones/", "1MiB"}, {"links/far", "1MiB"}};
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        test_context("a view of '%s' in %s", views[i].group, views[i].size);
        h5reader_file *file = test_open(tree_path(), "view_size=%s", views[i].size);
        compare_with_one_process(h5reader_open_view(file, views[i].group));
        h5reader_close_file(file);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(descriptions_answer_as_hdf5_does),
        cmocka_unit_test(catalogs_answer_as_hdf5_does_however_much_they_hold),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, tree_setup);
}
