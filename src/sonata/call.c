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

/* Collective. Gives all ranks a message with the arguments of rank 0 and of one that differs. */
static h5reader_status explain_mismatch(sonata_call *call) {
    void *bytes = &call->arguments;
    size_t size = sizeof call->arguments;
    TRY(h5reader_broadcast(call->reader, &bytes, &size));
    const sonata_arguments *first = bytes;
    h5reader_status status = H5READER_OK;
    if (first->hash != call->arguments.hash) {
        status = FAIL(H5READER_ERROR_MISMATCH,
                      "%s was given [%s], but on rank 0 [%s]; all ranks must name the same, in the "
                      "same order",
                      call->name, call->arguments.text, first->text);
    }
    if (bytes != &call->arguments) {
        free(bytes);
    }
    return h5reader_agree(call->reader, status, NULL);
}

/* The name is compared before the arguments: explaining a mismatch takes communication, which is
 * safe only once all ranks are known to be in this call. */
h5reader_status sonata_agree(sonata_call *call, h5reader_status status) {
    if (!call->collective || call->failed_everywhere) {
        return status;
    }
    status = h5reader_agree(call->reader, status, call->name);
    if (status == H5READER_OK && call->has_new_arguments) {
        char hash[24];
        (void)snprintf(hash, sizeof hash, "%llx", (unsigned long long)call->arguments.hash);
        call->has_new_arguments = false;
        status = h5reader_agree(call->reader, status, hash);
        status = status == H5READER_ERROR_MISMATCH ? explain_mismatch(call) : status;
    }
    return sonata_shared(call, status);
}

h5reader_status sonata_shared(sonata_call *call, h5reader_status status) {
    call->failed_everywhere = status != H5READER_OK;
    return status;
}

h5reader_status sonata_read(sonata_call *call, const h5reader_read *reads, size_t count) {
    TRY(sonata_agree(call, H5READER_OK));
    const h5reader_status status =
        count > 0 ? h5reader_read_many(call->file, reads, count) : H5READER_OK;
    /* Opening is collective even where its reads are not, and then their failure is local. */
    return h5reader_reads_are_collective(call->reader) ? sonata_shared(call, status) : status;
}

h5reader_status sonata_broadcast(sonata_call *call, void **bytes, size_t *size) {
    TRY(sonata_agree(call, H5READER_OK));
    return sonata_shared(call, h5reader_broadcast(call->reader, bytes, size));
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
