/* Each collective call, with each of its arguments bad on one rank, and against each other call.
 * The handle that names the job is left out, since a rank without it cannot reach the others. */
#include "job.h"

#include <h5reader/grid.h>
#include <h5reader/layer.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 10, NO_FAULT = -1 };

static h5reader *reader;
static h5reader_file *file, *other_file;
static h5reader_dataset *column, *other_column, *foreign_column, *records;
static h5reader_selection *rows, *outside;

/* A call asks spoiled() once for each way to get it wrong, and the sweep picks one of those. */
static struct { int chosen, count; } faults;

static bool spoiled(void) {
    return faults.count++ == faults.chosen;
}

static const char *name(const char *right, const char *other) {
    const char *wrong[] = {NULL, "", "absent", other};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        right = spoiled() ? wrong[i] : right;
    }
    return right;
}

static void *place(void *right) {
    return spoiled() ? NULL : right;
}

static size_t room(size_t right) {
    return spoiled() ? right - 1 : right;
}

static h5reader_type type(void) {
    h5reader_type chosen = spoiled() ? (h5reader_type)99 : H5READER_INT32;
    chosen = spoiled() ? H5READER_INT8 : chosen;
    return spoiled() ? H5READER_STRING : chosen;
}

static const h5reader_selection *selection(void) {
    return place(spoiled() ? outside : rows);
}

static h5reader_status status_of(const void *made) {
    return made != NULL ? H5READER_OK : h5reader_last_status();
}

static h5reader_status closing(h5reader_dataset *dataset) {
    h5reader_close_dataset(dataset);
    return status_of(dataset);
}

static h5reader_status freeing(h5reader_listing *listing) {
    h5reader_status status = status_of(listing);
    h5reader_listing_free(listing);
    return status;
}

static h5reader_status open_file(void) {
    h5reader_file *opened = h5reader_open_file(reader, name(sample_path(), wide_path()));
    h5reader_close_file(opened);
    return status_of(opened);
}

static h5reader_status find_object(void) {
    h5reader_object_kind kind = H5READER_OBJECT_ABSENT;
    return h5reader_find_object(file, name("group", "gzip"), place(&kind));
}

static h5reader_status list_group(void) {
    return freeing(h5reader_list_group(file, name("group", "/")));
}

static h5reader_status list_tree(void) {
    return freeing(h5reader_list_tree(file, name("group", "/")));
}

static h5reader_status list_attributes(void) {
    return freeing(h5reader_list_attributes(file, name("group", "/")));
}

static h5reader_status open_dataset(void) {
    return closing(h5reader_open_dataset(file, name("gzip", "chunked")));
}

static h5reader_status open_datasets(void) {
    const char *names[] = {name("matrix", "chunked"), name("gzip", "group")};
    h5reader_dataset *opened[2] = {NULL};
    h5reader_status status =
        h5reader_open_datasets(file, place((void *)names), room(2), place((void *)opened));
    h5reader_close_dataset(opened[0]);
    h5reader_close_dataset(opened[1]);
    return status;
}

static h5reader_status open_attribute(void) {
    return closing(h5reader_open_attribute(file, name("group", "/"), name("title", "count")));
}

static h5reader_status open_field(void) {
    return closing(h5reader_open_field(spoiled() ? column : records, name("value", "half")));
}

static h5reader_status read_selection(void) {
    int32_t out[ROWS];
    return h5reader_read_selection(spoiled() ? other_column : column, selection(), type(),
                                   place(out), room(sizeof out));
}

static h5reader_status read_many(void) {
    int32_t out[2][ROWS];
    h5reader_dataset *second = spoiled() ? foreign_column : other_column;
    h5reader_read reads[] = {
        {column, rows, H5READER_INT32, out[0], sizeof out[0], 0},
        {place(second), selection(), type(), place(out[1]), room(sizeof out[1]), room(4)}};
    return h5reader_read_many(spoiled() ? other_file : file, place(reads), room(2));
}

static h5reader_status read_attribute(void) {
    int32_t out = 0;
    return h5reader_read_attribute(file, name("group", "/"), name("count", "title"), type(),
                                   place(&out), room(sizeof out));
}

static h5reader_status job_statistics(void) {
    h5reader_statistics total;
    return h5reader_job_statistics(spoiled() ? other_file : file, NULL, &total, NULL, sizeof total);
}

static h5reader_status agree(void) {
    h5reader_status own = spoiled() ? h5reader_fail(H5READER_ERROR_IO, "it broke") : H5READER_OK;
    return h5reader_agree(reader, own, name("subject", "other"));
}

static h5reader_status broadcast(void) {
    char text[] = "text";
    void *bytes = test_rank() == 0 ? text : NULL;
    size_t size = sizeof text;
    h5reader_status status = h5reader_broadcast(reader, place((void *)&bytes), place(&size));
    free(bytes != text ? bytes : NULL);
    return status;
}

static h5reader_status create(void) {
    h5reader *made = h5reader_create_mpi(MPI_COMM_WORLD, NULL);
    h5reader_destroy(made);
    return status_of(made);
}

static h5reader_status map_machine(void) {
    h5reader_machine *machine = h5reader_map_machine(MPI_COMM_WORLD);
    h5reader_machine_free(machine);
    return status_of(machine);
}

static h5reader_status freeing_comm(h5reader_status status, MPI_Comm *made) {
    assert_int_equal(*made != MPI_COMM_NULL, status == H5READER_OK);
    if (*made != MPI_COMM_NULL) {
        MPI_Comm_free(made);
    }
    return status;
}

static h5reader_status create_graph(void) {
    MPI_Comm graph = MPI_COMM_NULL;
    return freeing_comm(h5reader_graph_create_machine(MPI_COMM_WORLD, place(&graph)), &graph);
}

static h5reader_status create_cart(void) {
    double weights[] = {spoiled() ? NAN : 1, spoiled() ? 1e-9 : 100};
    int periods[] = {1, spoiled()};
    int dims[] = {spoiled() ? -1 : 0, spoiled() ? test_rank_count() : 0};
    MPI_Comm cart = MPI_COMM_NULL;
    int axes = spoiled() ? 0 : 2;
    return freeing_comm(h5reader_cart_create_weighted(MPI_COMM_WORLD, (int)room((size_t)axes),
                                                      weights, place(periods), place(dims), NULL,
                                                      place(&cart)),
                        &cart);
}

typedef struct {
    const char *name;
    h5reader_status (*run)(void);
} call;

#define CALL(function) \
    { #function, function }

static const call on_a_reader[] = {
    CALL(open_file),       CALL(find_object),    CALL(list_group),    CALL(list_tree),
    CALL(list_attributes), CALL(open_dataset),   CALL(open_datasets), CALL(open_attribute),
    CALL(open_field),      CALL(read_selection), CALL(read_many),     CALL(read_attribute),
    CALL(job_statistics),  CALL(agree),          CALL(broadcast)};
static const call on_a_communicator[] = {CALL(map_machine), CALL(create_graph), CALL(create_cart),
                                         CALL(create)};

static h5reader_status run(const call *c, int fault) {
    faults.chosen = fault;
    faults.count = 0;
    return c->run();
}

/* Where ranks differ, each may name its own arguments in the message. */
static void check_same_failure(h5reader_status status) {
    assert_that(status != H5READER_OK, "the call succeeded");
    assert_fails(status, (h5reader_status)test_max(status), NULL);
    if (status != H5READER_ERROR_MISMATCH) {
        check_one_outcome(status, status, ANY_RANK, NULL);
    }
}

static void spoil_each_argument(const char *backend, const call *calls, size_t count) {
    for (const call *c = calls; c < calls + count; c++) {
        assert_ok(run(c, NO_FAULT));
        for (int fault = 0, ways = faults.count; fault < ways; fault++) {
            for (int culprit = 0; culprit < test_rank_count(); culprit++) {
                test_context("%s: %s with fault %d on rank %d", backend, c->name, fault, culprit);
                check_same_failure(run(c, test_rank() == culprit ? fault : NO_FAULT));
            }
        }
        assert_ok(run(c, NO_FAULT));
    }
}

static void mix_the_calls(const char *backend, const call *calls, size_t count) {
    for (size_t i = 0; i < count * count; i++) {
        const call *usual = &calls[i / count];
        const call *odd = &calls[i % count];
        bool is_odd = test_rank() == (int)(i % (size_t)test_rank_count());
        test_context("%s: %s against %s", backend, odd->name, usual->name);
        assert_fails(run(is_odd ? odd : usual, NO_FAULT),
                     odd != usual ? H5READER_ERROR_MISMATCH : H5READER_OK, NULL);
    }
}

static void calls_on_a_reader_have_one_outcome(const char *backend) {
    reader = test_reader("backend=%s", backend);
    file = h5reader_open_file(reader, sample_path());
    other_file = h5reader_open_file(reader, wide_path());
    column = test_dataset(file, "contiguous");
    other_column = test_dataset(file, "gzip");
    records = test_dataset(file, "records");
    foreign_column = test_dataset(other_file, "gzip");
    uint64_t first = 1000 + ROWS * (uint64_t)test_rank();
    rows = h5reader_select_strided(first, first + ROWS, 1);
    outside = h5reader_select_strided(SAMPLE_SIZE - 1, SAMPLE_SIZE - 1 + ROWS, 1);

    spoil_each_argument(backend, on_a_reader, COUNT_OF(on_a_reader));
    mix_the_calls(backend, on_a_reader, COUNT_OF(on_a_reader));
    assert_ok(sample_read(column, first, first + ROWS));

    h5reader_selection_free(rows);
    h5reader_selection_free(outside);
    h5reader_dataset *datasets[] = {column, other_column, records, foreign_column};
    for (size_t i = 0; i < COUNT_OF(datasets); i++) {
        h5reader_close_dataset(datasets[i]);
    }
    h5reader_close_file(other_file);
    h5reader_close_file(file);
    h5reader_destroy(reader);
}

static void calls_on_a_communicator_have_one_outcome(void **state) {
    (void)state;
    spoil_each_argument("no reader", on_a_communicator, COUNT_OF(on_a_communicator));
    mix_the_calls("no reader", on_a_communicator, COUNT_OF(on_a_communicator));
    /* Only rank 0's options count. */
    check_same_failure(
        status_of(h5reader_create_mpi(MPI_COMM_WORLD, test_rank() == 0 ? "absent=1" : NULL)));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(calls_on_a_reader_have_one_outcome),
        cmocka_unit_test(calls_on_a_communicator_have_one_outcome),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, job_setup);
}
