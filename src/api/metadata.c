#include "api/metadata.h"

uint64_t call_signature(const h5reader_file *file, const char *call, const char *argument) {
    if (file_group(file) == NULL) {
        return 0;
    }
    return hash_text(hash_text(hash_number(HASH_SEED, file->number), call), argument);
}

typedef struct {
    h5reader_file *file;
    metadata_call *call;
} running;

/* Ranks may have different files behind an external link, so each must follow it for itself. */
static h5reader_status run_in_scope(void *context) {
    const running *r = context;
    uint64_t earlier = current_scope()->files_opened;
    TRY(r->call->run(r->file, r->call->context));
    r->call->cannot_describe |= current_scope()->files_opened != earlier;
    return H5READER_OK;
}

static h5reader_status run(h5reader_file *file, metadata_call *call, journal *j) {
    call->hdf5 = call->is_for_all ? &file->unshared : &file->hdf5;
    return hdf5_file_run(call->hdf5, j, run_in_scope, &(running){file, call});
}

static h5reader_status finish(const h5reader_file *file, const metadata_call *call,
                              h5reader_status status) {
    if (status == H5READER_OK && call->steps->finish != NULL) {
        status = call->steps->finish(call->context);
    }
    if (status != H5READER_OK) {
        failure_locate(file->path, call->object);
    }
    return status;
}

static h5reader_status conclude(const h5reader_file *file, metadata_call *call,
                                h5reader_status status, uint64_t signature) {
    uint64_t most[] = {call->other_files, ~call->other_files};
    status = group_agree_on(file_group(file), status, signature, most, LENGTH_OF(most));
    call->has_copies = most[0] != ~most[1];
    return status;
}

/* ---- Every rank for itself ---- */

static h5reader_status find_answer(h5reader_file *file, metadata_call *call) {
    bool is_known = false;
    TRY(call->status);
    call->hdf5 = &file->hdf5;
    if (file->origin != NULL && call->steps->recall != NULL) {
        TRY(call->steps->recall(&file->read_ahead, call->context, &is_known));
    }
    TRY(is_known ? H5READER_OK : run(file, call, NULL));
    if (!file->has_copies || call->steps->describe == NULL) {
        return H5READER_OK;
    }
    buffer description = {0};
    h5reader_status status = call->steps->describe(call->context, &description);
    call->findings = hash_bytes(call->findings, description.data, description.size);
    buffer_free(&description);
    return status;
}

static h5reader_status call_on_each(h5reader_file *file, metadata_call *call) {
    h5reader_status status = finish(file, call, find_answer(file, call));
    if (file_group(file) == NULL) {
        return status;
    }
    status = conclude(file, call, status, hash_number(call->signature, call->findings));
    if (status == H5READER_ERROR_MISMATCH && file->has_copies) {
        return FAIL(status, "%s; or their copies of %s are different files",
                    h5reader_error_message(), file->path);
    }
    return status;
}

/* ---- Rank 0 for all ---- */

h5reader_status send_from_first(rank_group *group, h5reader_status status, uint64_t signature,
                                uint64_t *most, size_t count, parcel *p) {
    bool is_first = group_rank(group) == 0;
    uint64_t words[MOST_AGREED_WORDS];
    memcpy(words, most, count * sizeof *most);
    words[count] = is_first ? p->size : 0;
    p->bytes = is_first ? p->bytes : p->room;
    p->is_allocated = false;
    TRY(group_agree_with(group, status, signature, words, count + 1, p->bytes, sizeof p->room,
                         &(size_t){words[count] <= sizeof p->room ? words[count] : 0}));
    memcpy(most, words, count * sizeof *most);
    p->size = words[count];
    if (p->size > sizeof p->room) {
        TRY(group_share(group, H5READER_OK, 0, &p->bytes, &p->size));
        p->is_allocated = !is_first;
    }
    return H5READER_OK;
}

typedef enum { SENT_JOURNAL, SENT_DESCRIPTION, SENT_SETTLED_DESCRIPTION } sent_form;

/* Puts a description, or else the journal, in `j->entries`. */
static h5reader_status answer_for_all(h5reader_file *file, metadata_call *call, journal *j,
                                      uint64_t *form) {
    TRY(call->status);
    call->is_for_all = file->sharing == SHARES_DESCRIPTIONS && call->steps->describe != NULL &&
                       !call->cannot_describe;
    if (call->is_for_all) {
        TRY(run(file, call, NULL));
        call->is_for_all = !call->cannot_describe;
    }
    if (!call->is_for_all) {
        return run(file, call, j);
    }
    TRY(call->steps->describe(call->context, &j->entries));
    *form = call->is_settled ? SENT_SETTLED_DESCRIPTION : SENT_DESCRIPTION;
    return H5READER_OK;
}

static h5reader_status take_answer(h5reader_file *file, metadata_call *call, uint64_t form,
                                   const parcel *sent) {
    if (form != SENT_JOURNAL && call->steps->adopt != NULL) {
        return call->steps->adopt(call->context, sent->bytes, sent->size);
    }
    journal j = {.replaying = true, .entries = {.data = sent->bytes, .size = sent->size}};
    h5reader_status status = run(file, call, &j);
    free(j.index);
    return status;
}

static h5reader_status call_through_first(h5reader_file *file, metadata_call *call) {
    enum { FORM, ARGUMENTS, INVERTED_ARGUMENTS, WORD_COUNT };
    bool is_first = group_rank(file_group(file)) == 0;
    uint64_t words[WORD_COUNT] = {0, call->own_arguments, ~call->own_arguments};
    journal own = {0};
    h5reader_status status = call->status;
    if (is_first || status != H5READER_OK) {
        status = finish(file, call, answer_for_all(file, call, &own, &words[FORM]));
    }
    parcel sent;
    sent.bytes = own.entries.data;
    sent.size = own.entries.size;
    status = send_from_first(file_group(file), status, call->signature, words, WORD_COUNT, &sent);
    journal_free(&own);
    TRY(status);
    status = is_first ? status : finish(file, call, take_answer(file, call, words[FORM], &sent));
    parcel_free(&sent);
    if (words[FORM] == SENT_SETTLED_DESCRIPTION && words[ARGUMENTS] == ~words[INVERTED_ARGUMENTS]) {
        return status;
    }
    return conclude(file, call, status, words[FORM] == SENT_JOURNAL ? call->findings : 0);
}

h5reader_status call_on_metadata(h5reader_file *file, metadata_call *call) {
    static const metadata_steps none = {0};
    call->steps = call->steps != NULL ? call->steps : &none;
    return file->sharing == SHARES_NOTHING ? call_on_each(file, call)
                                           : call_through_first(file, call);
}
