#include "opened.h"

#include "baselines.h"

opened_dataset open_for_run(const char *path, const trial *run) {
    opened_dataset opened = {0};
    if (run->options) {
        opened.reader = h5reader_create(run->options);
        opened.file = h5reader_open_file(opened.reader, path);
        opened.dataset = h5reader_open_dataset(opened.file, column_names[0]);
        require(opened.dataset != NULL);
    } else if (!is_limit(run->reader)) {
        opened.plain_file = open_for_baseline(run->reader, path);
        opened.plain_dataset = checked(H5Dopen2(opened.plain_file, column_names[0], H5P_DEFAULT));
    }
    return opened;
}

void close_after_run(const opened_dataset *opened, trial *run) {
    if (opened->file) {
        keep_statistics(run, opened->file);
    }
    h5reader_close_dataset(opened->dataset);
    h5reader_close_file(opened->file);
    h5reader_destroy(opened->reader);
    if (opened->plain_file > 0) {
        H5Dclose(opened->plain_dataset);
        H5Fclose(opened->plain_file);
    }
}
