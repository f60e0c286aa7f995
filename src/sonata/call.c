#include "sonata/call.h"

#include <stdio.h>

sonata_call sonata_collective_call(h5reader *reader, h5reader_file *file, const char *name) {
    return (sonata_call){.reader = reader,
                         .file = file,
                         .name = name,
                         .arguments.hash = HASH_SEED,
                         .collective = h5reader_rank_count(reader) > 1};
}

void sonata_require_same(sonata_call *call, const char *what, const char *value,
                         const char *detail) {
    if (!call->collective) {
        return;
    }
    sonata_arguments *arguments = &call->arguments;
    const size_t used = strlen(arguments->text);
    arguments->hash = hash_text(hash_text(hash_text(arguments->hash, what), value), detail);
    (void)snprintf(arguments->text + used, sizeof arguments->text - used, "%s%s '%s'%s%s",
                   used > 0 ? ", " : "", what, value != NULL ? value : "",
                   detail != NULL ? " as " : "", detail != NULL ? detail : "");
    call->has_new_arguments = true;
}

static h5reader_status compare_with_first(const sonata_call *call, const sonata_arguments *first,
                                          size_t size) {
    if (size != sizeof *first || strcmp(first->function, call->arguments.function) != 0) {
        return FAIL(H5READER_ERROR_MISMATCH,
                    "the ranks made different calls: %s, but on rank 0 %.47s", call->name,
                    size == sizeof *first ? first->function : "another");
    }
    if (first->hash != call->arguments.hash) {
        return FAIL(H5READER_ERROR_MISMATCH,
                    "%s was given [%s], but on rank 0 [%s]; all ranks must name the same, in the "
                    "same order",
                    call->name, call->arguments.text, first->text);
    }
    return H5READER_OK;
}

h5reader_status sonata_compare_arguments(sonata_call *call) {
    if (!call->has_new_arguments) {
        return H5READER_OK;
    }
    call->has_new_arguments = false;
    (void)snprintf(call->arguments.function, sizeof call->arguments.function, "%s", call->name);
    void *first = &call->arguments;
    size_t size = sizeof call->arguments;
    TRY(sonata_shared(call, h5reader_broadcast(call->reader, &first, &size)));
    const h5reader_status status = compare_with_first(call, first, size);
    if (first != &call->arguments) {
        free(first);
    }
    return status;
}

h5reader_status sonata_agree(sonata_call *call, h5reader_status status) {
    if (call->collective && !call->failed_everywhere && status == H5READER_OK) {
        status = sonata_compare_arguments(call);
    }
    if (call->collective && !call->failed_everywhere) {
        status = sonata_shared(call, h5reader_agree(call->reader, status, call->name));
    }
    if (status == H5READER_ERROR_MISMATCH && strstr(h5reader_error_message(), call->name) == NULL) {
        return FAIL(status, "%s: %s", call->name, h5reader_error_message());
    }
    return status;
}

h5reader_status sonata_shared(sonata_call *call, h5reader_status status) {
    call->failed_everywhere = status != H5READER_OK;
    return status;
}

h5reader_status sonata_read(sonata_call *call, const h5reader_read *reads, size_t count) {
    if (count == 0) {
        return sonata_agree(call, H5READER_OK);
    }
    TRY(sonata_compare_arguments(call));
    const h5reader_status status = h5reader_read_many(call->file, reads, count);
    /* Opening is collective even where its reads are not, and then their failure is local. */
    return h5reader_reads_are_collective(call->reader) ? sonata_shared(call, status) : status;
}

h5reader_status sonata_broadcast(sonata_call *call, void **bytes, size_t *size) {
    TRY(sonata_compare_arguments(call));
    return sonata_shared(call, h5reader_broadcast(call->reader, bytes, size));
}

h5reader_status sonata_gather(sonata_call *call, buffer *bytes) {
    TRY(sonata_compare_arguments(call));
    buffer all = {0};
    TRY(sonata_shared(call, h5reader_gather(call->reader, H5READER_OK, bytes->data, bytes->size,
                                            &all.data, &all.size)));
    buffer_free(bytes);
    *bytes = (buffer){all.data, all.size, all.size};
    return H5READER_OK;
}

h5reader_range sonata_share_of(const sonata_call *call, int rank, uint64_t count, uint64_t least) {
    const uint64_t rows = larger(count / (uint64_t)h5reader_rank_count(call->reader) + 1, least);
    const uint64_t begin = smaller(saturating_product((uint64_t)rank, rows), count);
    return (h5reader_range){begin, begin + smaller(rows, count - begin)};
}

h5reader_selection *sonata_agree_on_selection(sonata_call *call, h5reader_selection *selection) {
    if (sonata_agree(call, sonata_made(selection)) != H5READER_OK) {
        h5reader_selection_free(selection);
        return NULL;
    }
    return selection;
}

bool sonata_is_fault_of_object(h5reader_status status) {
    return status == H5READER_ERROR_NOT_FOUND || status == H5READER_ERROR_FORMAT ||
           status == H5READER_ERROR_IO || status == H5READER_ERROR_TYPE ||
           status == H5READER_ERROR_UNSUPPORTED || status == H5READER_ERROR_LIMIT;
}

h5reader_status sonata_check_window(const char *where, double start, double stop) {
    if (start <= stop) { /* which NaN is not */
        return H5READER_OK;
    }
    return FAIL(H5READER_ERROR_ARGUMENT, "%s: %g to %g is not a time window", where, start, stop);
}
