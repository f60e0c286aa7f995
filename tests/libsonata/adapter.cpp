/* libsonata gives the same through h5reader as through its default reader. */
#define H5READER_NO_SHORT_NAMES
#include <h5reader/libsonata.hpp>

#include <bbp/sonata/edges.h>

#include <algorithm>
#include <numeric>

extern "C" {
#include "runner.h"
}

using namespace bbp::sonata;

/* It would be ambiguous with h5reader's short name, as libsonata-mpi's function is. */
namespace bbp {
namespace sonata {
constexpr int make_collective_reader = 0;
}
} // namespace bbp
static_assert(make_collective_reader == 0, "the short names are left out");

namespace {

constexpr size_t ROWS = 12;
const char *circuit;

template <class T> std::vector<T> counting_from(T first) {
    std::vector<T> values(ROWS);
    std::iota(values.begin(), values.end(), first);
    return values;
}

template <class T>
void write_index(HighFive::Group index, const std::vector<std::array<T, 2>> &node_to_ranges) {
    index.createDataSet("node_id_to_ranges", node_to_ranges);
    index.createDataSet("range_to_edge_id", std::vector<std::array<T, 2>>{{0, 3}, {9, 12}, {3, 9}});
}

void write_circuit(const char *path) {
    HighFive::File file(path, HighFive::File::Truncate);
    HighFive::Group edges = file.createGroup("edges/synapses");
    edges.createDataSet("edge_type_id", counting_from<int64_t>(0));
    edges.createDataSet("source_node_id", counting_from<int32_t>(50));
    edges.createDataSet("0/delay", counting_from(0.5F));
    edges.createDataSet("0/kind", counting_from<int8_t>(-3));
    edges.createDataSet("0/position", std::vector<std::array<float, 3>>(ROWS));
    std::vector<std::string> labels(ROWS);
    std::generate(labels.begin(), labels.end(),
                  [n = 0]() mutable { return std::string(n++, 'x'); });
    edges.createDataSet("0/label", labels);
    write_index<int64_t>(edges.createGroup("indices/target_to_source"), {{0, 2}, {-1, -1}, {2, 3}});
    write_index<uint32_t>(edges.createGroup("indices/source_to_target"), {{2, 3}, {0, 0}, {0, 2}});
}

int write_once(void **) {
    circuit = scratch_file("circuit.h5", write_circuit);
    return 0;
}

Hdf5Reader adapter(const char *options) {
    return h5reader_make_libsonata_reader(h5reader_create_mpi(MPI_COMM_WORLD, options));
}

std::shared_ptr<EdgePopulation> open_edges(const Hdf5Reader &reader, const char *path = circuit) {
    return EdgeStorage(path, reader).openPopulation("synapses");
}

template <class Action> std::string error_of(Action action) {
    try {
        action();
    } catch (const SonataError &error) {
        return error.what();
    }
    return "no error";
}

bool mentions(const std::string &text, const char *words) {
    return text.find(words) != std::string::npos;
}

template <class... Types>
void assert_same_column(const Population &ours, const Population &theirs, const char *name,
                        const Selection &rows) {
    for (bool same :
         {ours.getAttribute<Types>(name, rows) == theirs.getAttribute<Types>(name, rows)...}) {
        assert_true(same);
    }
}

void columns_and_indices_match_the_default_reader(void **) {
    auto theirs = open_edges(Hdf5Reader());
    const Selection selections[] = {Selection::fromValues({11, 2, 2, 5}), Selection({}),
                                    Selection({{0, 4}, {6, ROWS}})};
    const std::vector<NodeID> nodes[] = {{0, 1, 2}, {}, {1, 99}};
    for (const char *options : {"", "backend=serial", "backend=collective", "backend=phdf5"}) {
        auto ours = open_edges(adapter(options));
        for (int turn = test_rank(); turn < test_rank() + 3; turn++) {
            const Selection &rows = selections[turn % 3];
            assert_same_column<float, double>(*ours, *theirs, "delay", rows);
            assert_same_column<int8_t, int16_t, int32_t, int64_t>(*ours, *theirs, "kind", rows);
            assert_same_column<std::string>(*ours, *theirs, "label", rows);
            assert_true(ours->sourceNodeIDs(rows) == theirs->sourceNodeIDs(rows));
            const auto &ids = nodes[turn % 3];
            assert_true(ours->afferentEdges(ids) == theirs->afferentEdges(ids));
            assert_true(ours->efferentEdges(ids) == theirs->efferentEdges(ids));
        }
        assert_int_equal(ours->afferentEdges({0, 1}).flatSize(), 6);
    }
}

void one_rank_reads_alone_without_collective_transfer(void **) {
    auto edges = open_edges(adapter("backend=collective,collective_transfer=false"));
    if (is_last_rank()) {
        assert_true(edges->getAttribute<float>("delay", Selection({{2, 3}}))[0] == 2.5F);
    }
}

void an_error_on_one_rank_is_thrown_on_all(void **) {
    Hdf5Reader reader = adapter("");
    auto edges = open_edges(reader);
    Selection past_the_end({{3, is_last_rank() ? ROWS + 1 : ROWS}});
    Selection with_negatives({{is_last_rank() ? 0U : 3U, ROWS}});
    const char *path = is_last_rank() ? scratch_path("absent.h5") : circuit;
    assert_true(mentions(error_of([&] { edges->sourceNodeIDs(past_the_end); }), "source_node_id"));
    assert_true(
        mentions(error_of([&] { edges->getAttribute<uint8_t>("kind", with_negatives); }), "-3"));
    assert_true(mentions(error_of([&] { edges->getAttribute<float>("position", with_negatives); }),
                         "axes"));
    assert_true(mentions(error_of([&] { reader.openFile(path); }), "absent.h5"));
    assert_true(mentions(error_of([] { adapter("max_gop=1"); }), "max_gop"));
    assert_int_equal(edges->sourceNodeIDs(Selection({{1, 2}}))[0], 51);
}

void ranks_may_drop_their_populations_at_different_times(void **) {
    Hdf5Reader reader = adapter("backend=collective");
    std::vector<std::shared_ptr<EdgePopulation>> kept;
    for (uint64_t row = 0; row < 3; row++) {
        auto edges = open_edges(reader);
        assert_int_equal(edges->sourceNodeIDs(Selection({{row, row + 1}}))[0], 50 + row);
        if (is_last_rank()) {
            kept.push_back(edges);
        }
    }
}

} // namespace

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_and_indices_match_the_default_reader),
        cmocka_unit_test(one_rank_reads_alone_without_collective_transfer),
        cmocka_unit_test(an_error_on_one_rank_is_thrown_on_all),
        cmocka_unit_test(ranks_may_drop_their_populations_at_different_times),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_once);
}
