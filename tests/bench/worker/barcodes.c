/* A million short strings of variable length, read whole. Freeing them is not timed. */
#include "opened.h"
#include "random.h"
#include "tables.h"
#include "workloads.h"

#include <stdlib.h>
#include <string.h>

enum { BARCODES = 1000000, BASES = 16 };

typedef struct {
    char text[BASES + sizeof "-1"];
} barcode;

typedef struct {
    char *path;
    hsize_t count;
    hid_t type;
    char **out;
    bool was_right;
    opened_dataset opened;
} workload;

static barcode barcode_at(uint64_t place) {
    barcode made = {.text = {[BASES] = '-', '1'}};
    uint64_t bits = random_next(&(test_random){place});
    for (size_t base = 0; base < BASES; base++, bits /= 4) {
        made.text[base] = "ACGT"[bits % 4];
    }
    return made;
}

static void write_file(const char *path, const void *context) {
    const workload *work = context;
    barcode *barcodes = allocate(work->count, sizeof *barcodes);
    for (size_t place = 0; place < work->count; place++) {
        barcodes[place] = barcode_at(place);
        work->out[place] = barcodes[place].text;
    }
    hid_t file = checked(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t space = checked(H5Screate_simple(1, &work->count, NULL));
    hid_t dataset = checked(H5Dcreate2(file, column_names[0], work->type, space, H5P_DEFAULT,
                                       H5P_DEFAULT, H5P_DEFAULT));
    checked(H5Dwrite(dataset, work->type, H5S_ALL, H5S_ALL, H5P_DEFAULT, (void *)work->out));
    checked(H5Dclose(dataset));
    H5Sclose(space);
    checked(H5Fclose(file));
    free(barcodes);
}

static void begin_run(void *context, trial *run) {
    workload *work = context;
    work->opened = open_for_run(work->path, run);
}

static void read_barcodes(void *context, trial *run) {
    const workload *work = context;
    if (run->options) {
        h5reader_selection *all = h5reader_select_all();
        require(h5reader_read_selection(work->opened.dataset, all, H5READER_STRING,
                                        (void *)work->out,
                                        work->count * sizeof(char *)) == H5READER_OK);
        h5reader_selection_free(all);
    } else {
        checked(H5Dread(work->opened.plain_dataset, work->type, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                        (void *)work->out));
    }
}

static void end_run(void *context, trial *run) {
    workload *work = context;
    work->was_right = true;
    for (size_t place = 0; place < work->count; place++) {
        barcode expected = barcode_at(place);
        work->was_right &= is_named(work->out[place], expected.text);
        free(work->out[place]);
    }
    close_after_run(&work->opened, run);
}

static bool is_right(void *context) {
    return ((const workload *)context)->was_right;
}

void run_barcodes(const settings *with) {
    workload work = {.count = scaled(with, BARCODES), .type = checked(H5Tcopy(H5T_C_S1))};
    checked(H5Tset_size(work.type, H5T_VARIABLE));
    work.out = allocate(work.count, sizeof(char *));
    work.path = cached_file(with, "barcodes", work.count, write_file, &work);
    run_contest(with, &(contest){.path = work.path,
                                 .units = work.count,
                                 .context = &work,
                                 .out = (void *)work.out,
                                 .out_bytes = work.count * sizeof(char *),
                                 .open = begin_run,
                                 .read = read_barcodes,
                                 .close = end_run,
                                 .is_right = is_right});
    H5Tclose(work.type);
    free((void *)work.out);
    free(work.path);
}
