/* The calls that read. */
#include "api/batch.h"
#include "api/dataset.h"

h5reader_status h5reader_read_size(const h5reader_dataset *dataset,
                                   const h5reader_selection *selection, uint64_t *elements) {
    if (dataset == NULL || selection == NULL) {
        return h5reader_fail_null(dataset == NULL ? "the dataset" : "the selection");
    }
    if (elements == NULL) {
        return FAIL(H5READER_ERROR_ARGUMENT, "`elements` is NULL");
    }
    const stored_dataset *d = &dataset->whole->stored;
    return stored_blame(
        d, selection_check(selection, d->geometry.axis_count, d->geometry.shape, elements));
}

static rank_group *reading_group(const h5reader_file *file) {
    return h5reader_reads_are_collective(file->reader) ? file_group(file) : NULL;
}

h5reader_status h5reader_read_many(h5reader_file *file, const h5reader_read *reads, size_t count) {
    if (file == NULL) {
        return h5reader_fail_null("the file");
    }
    h5reader_pending p;
    batch_begin(&p, file, reading_group(file), reads, count, false, H5READER_OK);
    return batch_end(&p);
}

h5reader_pending *h5reader_start_reads(h5reader_file *file, const h5reader_read *reads,
                                       size_t count) {
    if (file == NULL) {
        h5reader_fail_null("the file");
        return NULL;
    }
    h5reader_pending *p = allocate(1, sizeof *p);
    h5reader_pending failed; /* so that the other ranks learn of it */
    batch_begin(p != NULL ? p : &failed, file, reading_group(file), reads, count, true,
                allocated(p));
    if (p == NULL) {
        failed.got_null = true;
        (void)batch_end(&failed);
    }
    return p;
}

bool h5reader_is_done(h5reader_pending *pending) {
    return pending == NULL || batch_progress(pending);
}

h5reader_status h5reader_wait(h5reader_pending *pending) {
    if (pending == NULL) {
        return h5reader_fail_null("the pending read");
    }
    h5reader_status status = batch_end(pending);
    free(pending);
    return status;
}

const char *h5reader_blocking_reason(const h5reader_pending *pending) {
    return pending != NULL ? pending->batch.blocking_reason : NULL;
}

h5reader_status h5reader_read_selection(h5reader_dataset *dataset,
                                        const h5reader_selection *selection, h5reader_type type,
                                        void *out, size_t out_bytes) {
    if (dataset == NULL) {
        return h5reader_fail_null("the dataset");
    }
    h5reader_read read = {dataset, selection, type, out, out_bytes, 0};
    return h5reader_read_many(dataset->file, &read, 1);
}

h5reader_status h5reader_read_rows(h5reader_dataset *dataset, uint64_t begin, uint64_t end,
                                   h5reader_type type, void *out, size_t out_bytes) {
    h5reader_selection *rows =
        dataset != NULL ? h5reader_select_ranges(&(h5reader_range){begin, end}, 1) : NULL;
    h5reader_status status = h5reader_read_selection(dataset, rows, type, out, out_bytes);
    h5reader_selection_free(rows);
    return status;
}

void h5reader_free_read(const h5reader_read *read) {
    output o = {0};
    if (read != NULL && read->dataset != NULL && read->selection != NULL &&
        output_open(&o, &read->dataset->whole->stored.geometry, read->dataset->part, read) ==
            H5READER_OK) {
        output_discard(&o);
    }
}
