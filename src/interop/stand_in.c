/* H5Dread's stand-in, for programs that have no reader. It keeps one reader for independent reads,
 * and one for each team of ranks that has read collectively. Whatever it does not serve, for any
 * reason or failure, HDF5 reads with the program's own arguments. */
#include "interop/stand_in.h"

#include "backends/reader_handle.h"
#include "base/locks.h"
#include "hdf5/library.h"
#include "interop/serve.h"
#include "mpi/mpio_file.h"

#include <h5reader/interop.h>
#include <hdf5.h>
#include <sched.h>

/* One thread at a time has this state, and the others go straight to HDF5. They must not wait: one
 * that reads from within a callback holds HDF5's own mutex, which the first may need. */
static atomic_flag is_taken;
static struct {
    bool has_started;
    leaving what;
    remembered *alone, *teams[MOST_FILE_TEAMS]; /* NULL where no reader could be made */
    handle_table handles;
} state;

/* Under the preload library or the wrapper, h5reader's own calls of HDF5 come here too. */
static _Thread_local bool is_passing_on;

static bool is_own_call(void) {
    return is_passing_on || lock_depth(LOCK_HDF5) > 0;
}

static bool take_state(void) {
    return !atomic_flag_test_and_set_explicit(&is_taken, memory_order_acquire);
}

static void wait_for_state(void) {
    while (!take_state()) {
        sched_yield();
    }
}

static void release_state(void) {
    atomic_flag_clear_explicit(&is_taken, memory_order_release);
}

static void note_failure(void) {
    tally_note(tally_of_process(), h5reader_error_message());
}

static void start(void) {
    h5reader *reader = h5reader_create(NULL);
    state.what = reader != NULL && reader->settings.serve_small_reads
                     ? LEAVE_NOTHING
                     : LEAVE_COPIES_AND_SMALL_READS;
    if ((state.alone = remembered_create(reader, (remembering){0})) == NULL) {
        note_failure();
    }
    state.has_started = true;
}

static bool closes_files_alone(const option_set *o) {
    bool is_named = strcmp(o->backend, "serial") == 0 || strcmp(o->backend, "aggregating") == 0 ||
                    strcmp(o->backend, "collective") == 0;
    return !o->timing &&
           (is_named || (strcmp(o->backend, "auto") == 0 && o->phdf5_priority == OPTION_AUTO));
}

static void found_team(int team, h5reader_mpi_family family, int64_t comm) {
    h5reader *reader = h5reader_create_from_handle(family, comm, NULL);
    if (reader == NULL) {
        note_failure();
        return;
    }
    remembered *memory =
        remembered_create(h5reader_retain(reader),
                          (remembering){.closes_together = !closes_files_alone(&reader->settings)});
    if (group_agree(reader->group, allocated(memory), 0) == H5READER_OK) {
        state.teams[team] = memory;
    } else {
        remembered_destroy(memory);
    }
    h5reader_destroy(reader);
}

static void disband_teams(void) {
    wait_for_state();
    for (size_t team = 0; team < MOST_FILE_TEAMS; team++) {
        remembered_destroy(state.teams[team]);
        state.teams[team] = NULL;
    }
    release_state();
}

static void let_go_of_closed_files(void) {
    remembered_sweep(state.alone);
    for (size_t team = 0; team < MOST_FILE_TEAMS; team++) {
        remembered_sweep(state.teams[team]);
    }
}

static void notice_close(void) {
    if (!is_own_call() && take_state()) {
        let_go_of_closed_files();
        release_state();
    }
}

static handle_info *look_up(const hdf5_reads *reads, size_t i) {
    handle_info *info = handle_if_known(&state.handles, reads->datasets[i]);
    if (info == NULL) {
        let_go_of_closed_files();
        info = handle_look_up(&state.handles, reads->datasets[i], reads->memory_types[i]);
    }
    return info;
}

/* Needs the lock. The list's other properties matter only to a read that fails. */
static outcome check_transfer_list(hid_t list) {
    H5T_conv_except_func_t callback = NULL;
    if (list == H5P_DEFAULT) {
        return SERVED;
    }
    if (H5Pget_type_conv_cb(list, &callback, &(void *){NULL}) < 0) {
        return PASSED_ARGUMENTS;
    }
    return callback != NULL || H5Pget_data_transform(list, NULL, 0) > 0 ? PASSED_TRANSFER_LIST
                                                                        : SERVED;
}

/* What only the stand-in has to leave to HDF5. h5reader may decode a filter that the program's HDF5
 * lacks, but some reads would then fail, and others not. */
static outcome check_likeness(const hdf5_reads *reads) {
    h5reader_lock_hdf5();
    outcome result = check_transfer_list(reads->transfer_list);
    for (size_t i = 0; result == SERVED && i < reads->count; i++) {
        handle_info *info = look_up(reads, i);
        if (info != NULL && info->is_chunked) {
            handle_examine_storage(info);
            result = info->lacks_filter ? PASSED_FILTER : SERVED;
        }
    }
    h5reader_unlock_hdf5();
    return result;
}

static outcome serve_with(remembered *memory, const hdf5_reads *reads, outcome obstacle) {
    if (memory == NULL) {
        return PASSED_NO_READER;
    }
    outcome result = obstacle != SERVED ? obstacle : check_likeness(reads);
    if (serve_reads(memory, &state.handles, reads, &result) != H5READER_OK &&
        (result == PASSED_FAILED || result == PASSED_CANNOT_OPEN)) {
        note_failure();
    }
    return result;
}

/* A batch is served if at least half of its reads gain. */
static outcome serve_alone(const hdf5_reads *reads) {
    outcome why = SERVED;
    size_t gains = 0;
    for (size_t i = 0; i < reads->count; i++) {
        handle_info *info = look_up(reads, i);
        outcome weighed = info != NULL ? handle_weigh_read(info, reads->memory_spaces[i],
                                                           reads->file_spaces[i], state.what)
                                       : PASSED_ARGUMENTS;
        gains += weighed == SERVED;
        why = weighed != SERVED ? weighed : why;
    }
    return 2 * gains >= reads->count ? serve_with(state.alone, reads, SERVED) : why;
}

/* Opening a dataset costs the ranks as many meetings as HDF5 needs to read a small one. */
static outcome weigh_together(const hdf5_reads *reads) {
    size_t small = 0;
    for (size_t i = 0; i < reads->count && state.what != LEAVE_NOTHING; i++) {
        const handle_info *info = look_up(reads, i);
        small += info != NULL && info->is_small;
    }
    return 2 * small > reads->count ? PASSED_SMALL_DATASET : SERVED;
}

/* HDF5 would make all ranks of the file meet here. So they may vote, and until they do, each
 * decides only by what is the same for all: the file and the transfer mode. */
static outcome serve_together(const hdf5_reads *reads, bool *is_collective) {
    handle_info *info = look_up(reads, 0);
    if (info == NULL) {
        return PASSED_ARGUMENTS;
    }
    handle_examine_file(info);
    if (info->file_obstacle != SERVED || !info->file.is_mpio) {
        return info->file_obstacle != SERVED ? info->file_obstacle : PASSED_ARGUMENTS;
    }
    bool is_chunked = info->is_chunked;
    outcome result = SERVED;
    *is_collective = info->file.rank_count > 1;
    if (*is_collective) {
        int team = mpio_join_team(info->handle, found_team, disband_teams);
        result = team != NO_FILE_TEAM ? serve_with(state.teams[team], reads, weigh_together(reads))
                                      : PASSED_TOO_MANY_TEAMS;
    } else {
        result = serve_alone(reads);
    }
    if (result == SERVED) {
        h5reader_lock_hdf5();
        mpio_record_collective(reads->transfer_list, is_chunked);
        h5reader_unlock_hdf5();
    }
    return result;
}

static uint64_t bytes_of(const hdf5_reads *reads, size_t i) {
    hid_t space = reads->file_spaces[i];
    const handle_info *info = handle_if_known(&state.handles, reads->datasets[i]);
    hssize_t count = space != H5S_ALL ? H5Sget_select_npoints(space) : 0;
    uint64_t size = space == H5S_ALL && info != NULL ? info->size : 0;
    return saturating_product(count > 0 ? (uint64_t)count : size,
                              H5Tget_size(reads->memory_types[i]));
}

static void count_reads(tally *t, const hdf5_reads *reads, outcome result, bool is_collective) {
    atomic_fetch_add(&t->reads[result], reads->count);
    atomic_fetch_add(&t->collective_reads, result == SERVED && is_collective ? reads->count : 0);
    if (result != PASSED_OTHER_THREAD) {
        h5reader_lock_hdf5();
        for (size_t i = 0; i < reads->count; i++) {
            atomic_fetch_add(&t->bytes[result], bytes_of(reads, i));
        }
        h5reader_unlock_hdf5();
    }
}

static bool serve(const hdf5_reads *reads) {
    if (is_own_call() || reads->count == 0) {
        return false;
    }
    bool asks_for_collective = mpio_asks_for_collective(reads->transfer_list);
    bool is_collective = false;
    outcome result = PASSED_OTHER_THREAD;
    if (asks_for_collective) {
        wait_for_state();
    }
    bool has_state = asks_for_collective || take_state();
    if (has_state) {
        if (!state.has_started) {
            start();
        }
        result = asks_for_collective ? serve_together(reads, &is_collective) : serve_alone(reads);
    }
    tally *t = tally_of_process();
    if (t != NULL) {
        count_reads(t, reads, result, is_collective);
    }
    if (has_state) {
        release_state();
    }
    return result == SERVED;
}

/* Ranks may share a tally, so each takes out what is there, and rank 0 puts the sum back. */
static void gather_tallies(void) {
    tally *t = tally_of_process();
    rank_group *world = NULL;
    if (t == NULL ||
        group_open(H5READER_COMM(MPI_COMM_WORLD), &world, &(const char *){NULL}) != H5READER_OK) {
        return;
    }
    uint64_t counts[LENGTH_OF(t->counts)];
    for (size_t i = 0; i < LENGTH_OF(counts); i++) {
        counts[i] = atomic_exchange(&t->counts[i], 0);
    }
    group_reduce(world, REDUCE_SUM, counts, LENGTH_OF(counts));
    for (size_t i = 0; group_rank(world) == 0 && i < LENGTH_OF(counts); i++) {
        atomic_fetch_add(&t->counts[i], counts[i]);
    }
    group_close(world);
}

const stand_in h5reader_stand_in = {serve, notice_close, gather_tallies};

int h5reader_H5Dread(h5reader_hid dataset, h5reader_hid memory_type, h5reader_hid memory_space,
                     h5reader_hid file_space, h5reader_hid transfer_list, void *out) {
    if (serve(&(hdf5_reads){1, &dataset, &memory_type, &memory_space, &file_space, transfer_list,
                            &out})) {
        return 0;
    }
    bool was_passing_on = is_passing_on;
    is_passing_on = true;
    herr_t result = H5Dread(dataset, memory_type, memory_space, file_space, transfer_list, out);
    is_passing_on = was_passing_on;
    return result;
}
