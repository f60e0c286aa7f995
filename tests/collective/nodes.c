/* Aggregators spread over nodes, which may be uneven, and then over each node's sockets. A node's
 * ranks combine their orders. */
#include "job.h"

#include <h5reader/grid.h>
#include <h5reader/plan.h>

enum { MOST_RANKS = 16 };

/* What this rank has sent to other nodes, while there is a map. */
static struct {
    h5reader_machine *map;
    uint64_t messages, bytes;
} crossing;

int MPI_Issend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request) {
    if (crossing.map != NULL) {
        MPI_Group groups[2];
        int other = 0;
        h5reader_distance distance = H5READER_DISTANCE_SAME_RANK;
        MPI_Comm_group(comm, &groups[0]);
        MPI_Comm_group(MPI_COMM_WORLD, &groups[1]);
        MPI_Group_translate_ranks(groups[0], 1, &dest, groups[1], &other);
        MPI_Group_free(&groups[0]);
        MPI_Group_free(&groups[1]);
        assert_ok(h5reader_machine_distance(crossing.map, test_rank(), other, &distance));
        crossing.messages += count > 0 && distance == H5READER_DISTANCE_OTHER_NODE;
        crossing.bytes += distance == H5READER_DISTANCE_OTHER_NODE ? (uint64_t)count : 0;
    }
    return PMPI_Issend(buf, count, datatype, dest, tag, comm, request);
}

typedef struct {
    uint64_t messages, bytes; /* between nodes, over the job */
    uint64_t all_messages;
    uint64_t other_nodes, ranks_on_other_nodes; /* than rank 0's */
} traffic;

static traffic traffic_of(const char *options, uint64_t begin, uint64_t end) {
    crossing.map = h5reader_map_machine(MPI_COMM_WORLD);
    crossing.messages = crossing.bytes = 0;
    cost seen = cost_of_ranges(options, "contiguous", &(h5reader_range){begin, end}, 1);
    traffic t = {test_sum(crossing.messages), test_sum(crossing.bytes), seen.total.messages_sent,
                 (uint64_t)h5reader_describe_machine(crossing.map)->node_count - 1,
                 test_sum(h5reader_machine_place(crossing.map, test_rank())->node != 0)};
    h5reader_machine_free(crossing.map);
    crossing.map = NULL;
    return t;
}

static void nodes_send_one_order_and_get_one_reply_for_a_small_read(void **state) {
    (void)state;
    uint64_t own = 20 * (uint64_t)test_rank();
    traffic direct = traffic_of("aggregators=1,relay=never", own, own + 10);
    assert_int_equal(direct.messages, 2 * direct.ranks_on_other_nodes);
    traffic relayed = traffic_of("aggregators=1", own, own + 10);
    assert_int_equal(relayed.messages, 2 * relayed.other_nodes);
}

static void nodes_receive_once_what_all_their_ranks_want(void **state) {
    (void)state;
    traffic t = traffic_of("aggregators=1,buffer_size=1MiB", 0, WIDE_SIZE);
    assert_between(t.bytes, t.other_nodes * WIDE_BYTES, t.other_nodes * (WIDE_BYTES + 16 * KIB));
}

/* Strings are sent with their lengths and pointers, so their own size is taken from a run. */
static uint64_t most_bytes_sent(const char *name, const char *options, bool wants) {
    h5reader_file *file = test_open(sample_path(), "backend=collective,%s", options);
    h5reader_dataset *column = test_dataset(file, name);
    assert_ok(sample_read(column, 0, wants ? SAMPLE_SIZE : 0));
    uint64_t most = test_max(test_statistics(file).data_bytes_sent);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
    return most;
}

static void nodes_pass_on_chunks_and_strings_that_all_want(void **state) {
    (void)state;
    static const char *const names[] = {"gzip", "strings"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        uint64_t once = most_bytes_sent(names[i], "aggregators=1,relay=never", is_last_rank());
        assert_between(most_bytes_sent(names[i], "aggregators=1", true), once, 4 * once + KIB);
    }
}

static void nodes_leave_large_separate_replies_to_travel_directly(void **state) {
    (void)state;
    uint64_t share = WIDE_SIZE / MOST_RANKS;
    uint64_t own = share * (uint64_t)test_rank();
    assert_int_equal(traffic_of("aggregators=1", own, own + share).all_messages,
                     traffic_of("aggregators=1,relay=never", own, own + share).all_messages);
}

static void nodes_are_planned_as_they_run(void **state) {
    (void)state;
    static const char options[] = "backend=collective,aggregators=4,relay=always";
    traffic real = traffic_of(options, 0, 50000);
    if ((uint64_t)test_rank_count() % (real.other_nodes + 1) != 0) {
        skip(); /* launchers fill uneven nodes in different ways */
    }
    h5reader_file *file = test_open(wide_path(), "backend=serial");
    h5reader_dataset *column = test_dataset(file, "contiguous");
    h5reader_selection *rows = h5reader_select_strided(0, 50000, 1);
    const h5reader_selection *selections[MOST_RANKS];
    for (size_t i = 0; i < MOST_RANKS; i++) {
        selections[i] = rows;
    }
    h5reader_plan *plan = h5reader_plan_job(&(h5reader_job){.struct_size = sizeof(h5reader_job),
                                                            .options = options,
                                                            .rank_count = test_rank_count(),
                                                            .node_count = (int)real.other_nodes + 1,
                                                            .datasets = &column,
                                                            .dataset_count = 1,
                                                            .selections = selections});
    assert_made(plan);
    assert_int_equal(plan->total->messages_sent, real.all_messages);
    h5reader_plan_free(plan);
    h5reader_selection_free(rows);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

/* Collective. The aggregators among the ranks of a part of the machine, and the number of parts. */
static uint64_t count_within(MPI_Comm part, bool is_aggregator, uint64_t *part_count) {
    int rank = 0;
    int count = is_aggregator;
    MPI_Comm_rank(part, &rank);
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, part);
    *part_count = test_sum(rank == 0);
    return (uint64_t)count;
}

/* With as many aggregators as parts each has one; with twice as many, two if they are of a size. */
static void check_spread(int split_type) {
    MPI_Comm part;
    int size = 0;
    uint64_t parts = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, split_type, 0, MPI_INFO_NULL, &part);
    MPI_Comm_size(part, &size);
    count_within(part, false, &parts);
    assert_true(parts > 1);
    bool are_equal = test_max((uint64_t)size) * parts == (uint64_t)test_rank_count();
    for (uint64_t each = 1; each <= (are_equal ? 2 : 1); each++) {
        char options[64];
        snprintf(options, sizeof options, "aggregators=%d", (int)(each * parts));
        assert_int_equal(count_within(part, cost_of_dense(options).own.requests > 0, &parts), each);
    }
    MPI_Comm_free(&part);
}

static void nodes_share_the_aggregators(void **state) {
    (void)state;
    check_spread(MPI_COMM_TYPE_SHARED);
}

static void nodes_exchange_every_kind_of_column(const char *backend) {
    h5reader_file *file =
        test_open(sample_path(), "backend=%s,aggregators=3,buffer_size=16KiB", backend);
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        h5reader_dataset *column = test_dataset(file, sample_columns[i]);
        assert_ok(sample_read_comb(column, 20 * (uint64_t)test_rank(), 30, 400, SAMPLE_SIZE));
        h5reader_close_dataset(column);
    }
    h5reader_close_file(file);
}

static void sockets_share_the_aggregators(void **state) {
    (void)state;
#ifdef OPEN_MPI
    check_spread(OMPI_COMM_TYPE_SOCKET);
#else
    skip();
#endif
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_share_the_aggregators),
        cmocka_unit_test(nodes_send_one_order_and_get_one_reply_for_a_small_read),
        cmocka_unit_test(nodes_receive_once_what_all_their_ranks_want),
        cmocka_unit_test(nodes_pass_on_chunks_and_strings_that_all_want),
        cmocka_unit_test(nodes_leave_large_separate_replies_to_travel_directly),
        cmocka_unit_test(nodes_are_planned_as_they_run),
        on_every_backend(nodes_exchange_every_kind_of_column),
        cmocka_unit_test(sockets_share_the_aggregators),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, job_setup);
}
