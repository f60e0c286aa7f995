/* What the MPI backends really ask of MPI, seen through its profiling interface. */
#include "job.h"

#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static struct {
    uint64_t opens, hinted_opens, reads, bytes, collective_reads;
    MPI_Request last_send;
    bool is_sending, was_told_aggregators;
    uint64_t reads_during_sends;
} seen;

int MPI_File_open(MPI_Comm comm, const char *filename, int amode, MPI_Info info, MPI_File *fh) {
    char value[16] = "";
    int found = 0;
    if (info != MPI_INFO_NULL) {
        MPI_Info_get(info, "cb_nodes", sizeof value - 1, value, &found);
        seen.was_told_aggregators |= found;
        MPI_Info_get(info, "cb_buffer_size", sizeof value - 1, value, &found);
    }
    seen.opens++;
    seen.hinted_opens += found && strcmp(value, "1234560") == 0;
    return PMPI_File_open(comm, filename, amode, info, fh);
}

int MPI_File_read_at(MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype,
                     MPI_Status *status) {
    int size = 0;
    MPI_Type_size(datatype, &size);
    seen.reads++;
    seen.reads_during_sends += seen.is_sending;
    seen.bytes += (uint64_t)count * (uint64_t)size;
    return PMPI_File_read_at(fh, offset, buf, count, datatype, status);
}

int MPI_File_read_at_all(MPI_File fh, MPI_Offset offset, void *buf, int count,
                         MPI_Datatype datatype, MPI_Status *status) {
    seen.collective_reads++;
    return PMPI_File_read_at_all(fh, offset, buf, count, datatype, status);
}

int MPI_Issend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request) {
    int result = PMPI_Issend(buf, count, datatype, dest, tag, comm, request);
    seen.last_send = *request;
    seen.is_sending = true;
    return result;
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status) {
    bool is_last_send = *request == seen.last_send;
    int result = PMPI_Test(request, flag, status);
    seen.is_sending &= !(is_last_send && *flag);
    return result;
}

static void overlap_lets_an_aggregator_read_while_it_sends(void **state) {
    (void)state;
    memset(&seen, 0, sizeof seen);
    cost_of_dense("aggregators=1,buffer_size=512KiB,overlap=false");
    assert_int_equal(test_sum(seen.reads_during_sends), 0);
    cost_of_dense("aggregators=1,buffer_size=512KiB,overlap=true");
    assert_true(test_sum(seen.reads_during_sends) > 0);
}

static void collective_reads_through_mpi_io_as_its_statistics_say(void **state) {
    (void)state;
    memset(&seen, 0, sizeof seen);
    cost stated = cost_of_dense("aggregators=2,max_request=512KiB");
    assert_int_equal(seen.reads, stated.own.requests);
    assert_int_equal(seen.bytes, stated.own.bytes_read);
    assert_int_equal(test_sum(seen.opens), 2);
}

static h5reader_statistics read_interleaved(h5reader_file *file, const char *name) {
    h5reader_dataset *column = test_dataset(file, name);
    h5reader_statistics before = test_statistics(file);
    seen.collective_reads = 0;
    uint64_t ranks = (uint64_t)test_rank_count();
    assert_ok(sample_read_comb(column, 50 * (uint64_t)test_rank(), 50, 50 * ranks, SAMPLE_SIZE));
    h5reader_statistics after = test_statistics(file);
    after.collective_reads -= before.collective_reads;
    after.independent_reads -= before.independent_reads;
    h5reader_close_dataset(column);
    return after;
}

static void hints_reach_mpi_on_both_backends(void **state) {
    (void)state;
    static const char *const backends[] = {"collective", "phdf5"};
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        memset(&seen, 0, sizeof seen);
        h5reader_file *file = test_open(
            sample_path(), "backend=%s,hint.cb_buffer_size=1234560,hint.unheard_of=x", backends[i]);
        read_interleaved(file, "contiguous");
        h5reader_close_file(file);
        assert_true(test_sum(seen.opens) > 0);
        assert_int_equal(seen.hinted_opens, seen.opens);
    }
}

static void phdf5_is_used_or_falls_back_to_collective(void **state) {
    (void)state;
    bool parallel = h5reader_build()->parallel_hdf5;
    h5reader_file *file = test_open(sample_path(), "backend=phdf5");
    assert_string_equal(h5reader_backend_name(file), parallel ? "phdf5" : "collective");
    assert_int_equal(h5reader_fallback_reason(file) == NULL, parallel);
    assert_int_equal(read_interleaved(file, "contiguous").collective_reads, 1);
    assert_null(h5reader_independent_reason(file));
    assert_int_equal(seen.collective_reads > 0, parallel);
    h5reader_close_file(file);
}

static void phdf5_states_the_transfer_mode_that_was_used(void **state) {
    (void)state;
    if (!h5reader_build()->parallel_hdf5) {
        skip();
    }
    for (int transfer = 0; transfer < 2; transfer++) {
        h5reader_file *file =
            test_open(sample_path(), "backend=phdf5,collective_transfer=%d", transfer);
        for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
            test_context("collective_transfer=%d, %s", transfer, sample_columns[i]);
            h5reader_statistics stated = read_interleaved(file, sample_columns[i]);
            assert_between(stated.collective_reads + stated.independent_reads, 1, 1);
            bool through_hdf5 = seen.collective_reads > 0;
            assert_that(transfer || !through_hdf5, "a collective call was made");
            assert_that(!transfer || through_hdf5 == !h5reader_independent_reason(file),
                        "HDF5 was not used collectively, and no reason is given");
            assert_that(!through_hdf5 || stated.collective_reads == 1, "counted as independent");
        }
        h5reader_close_file(file);
    }
}

/* OMPIO 4.1.4 misreads ranks that overlap. Ranks that only touch must not pay for the guard. */
static void phdf5_leaves_mpi_io_to_aggregate_unless_ranks_overlap(void **state) {
    (void)state;
    if (!h5reader_build()->parallel_hdf5) {
        skip();
    }
    memset(&seen, 0, sizeof seen);
    h5reader_file *file = test_open(sample_path(), "backend=phdf5");
    assert_false(seen.was_told_aggregators);
    h5reader_dataset *column = test_dataset(file, "contiguous");
    uint64_t first = 100 * (uint64_t)test_rank();
    assert_ok(sample_read(column, first, first + 100));
    assert_null(h5reader_independent_reason(file));
    seen.collective_reads = 0;
    assert_ok(sample_read(column, first, first + 100 + (test_rank() == 1)));
    if (seen.collective_reads == 0) {
        assert_contains(h5reader_independent_reason(file), "overlap");
    }
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

/* Rank 0 comes late. The others sleep between their polls, where MPI's own wait would spin. */
static void a_rank_that_waits_leaves_its_core(void **state) {
    (void)state;
    h5reader_file *file = test_open(sample_path(), "backend=collective");
    h5reader_dataset *column = test_dataset(file, "contiguous");
    struct rusage before;
    struct rusage after;
    test_barrier();
    getrusage(RUSAGE_THREAD, &before);
    usleep(test_rank() == 0 ? 300000 : 0);
    assert_ok(sample_read(column, 0, 1));
    getrusage(RUSAGE_THREAD, &after);
    assert_true(test_rank() == 0 || after.ru_nvcsw - before.ru_nvcsw >= 10);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

/* Columns of one shape share their HDF5 selections, unless those have too many parts to keep. */
static void phdf5_reads_columns_that_share_a_selection(void **state) {
    (void)state;
    enum { RUNS = 20, LENGTH = 4, COLUMNS = 4, MOST = RUNS * LENGTH * SAMPLE_WIDTH };
    static const char *const names[COLUMNS] = {"contiguous", "chunked", "matrix", "matrix"};
    static const char *const buffers[] = {"64MiB", "16KiB", "1KiB"};
    static int32_t out[COLUMNS][MOST];
    h5reader_range rows[RUNS];
    for (uint64_t i = 0; i < RUNS; i++) {
        uint64_t begin = i * (LENGTH + 1) + (uint64_t)test_rank() % 2;
        rows[i] = (h5reader_range){begin, begin + LENGTH};
    }
    size_t runs = is_last_rank() ? 1 : RUNS;
    h5reader_selection *selection = h5reader_select_ranges(rows, runs);
    for (size_t b = 0; b < COUNT_OF(buffers); b++) {
        h5reader_file *file = test_open(sample_path(), "backend=phdf5,buffer_size=%s", buffers[b]);
        h5reader_read reads[COLUMNS];
        memset(out, 0, sizeof out);
        for (size_t c = 0; c < COLUMNS; c++) {
            reads[c] = (h5reader_read){
                test_dataset(file, names[c]), selection, H5READER_INT32, out[c], sizeof out[c], 0};
        }
        assert_ok(h5reader_read_many(file, reads, COLUMNS));
        for (size_t c = 0; c < COLUMNS; c++) {
            size_t width = c < 2 ? 1 : SAMPLE_WIDTH;
            for (size_t i = 0; i < runs * LENGTH * width; i++) {
                uint64_t index = rows[i / (LENGTH * width)].begin * width + i % (LENGTH * width);
                assert_int_equal(out[c][i], sample_value(index));
            }
            h5reader_close_dataset(reads[c].dataset);
        }
        h5reader_close_file(file);
    }
    h5reader_selection_free(selection);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(collective_reads_through_mpi_io_as_its_statistics_say),
        cmocka_unit_test(overlap_lets_an_aggregator_read_while_it_sends),
        cmocka_unit_test(hints_reach_mpi_on_both_backends),
        cmocka_unit_test(phdf5_is_used_or_falls_back_to_collective),
        cmocka_unit_test(phdf5_states_the_transfer_mode_that_was_used),
        cmocka_unit_test(phdf5_leaves_mpi_io_to_aggregate_unless_ranks_overlap),
        cmocka_unit_test(a_rank_that_waits_leaves_its_core),
        cmocka_unit_test(phdf5_reads_columns_that_share_a_selection),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, job_setup);
}
