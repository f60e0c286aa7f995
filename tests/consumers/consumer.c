/* An application as its users would write it, in the common subset of C99 and C++. It is compiled
 * with and without MPI, and against every kind of installation.
 *
 *   consumer EDGES.h5 WHEN EXPECTED [TEXT]
 *
 * WHEN is the state of MPI as the reader is made: running, before-init, after-finalize, null-comm,
 * or other-mpi for a handle of another MPI's. EXPECTED is a backend, or "error". TEXT must be part
 * of the reason for the fallback, or of the error; without it there must be no fallback. */
#include <h5reader.h>
#include <h5reader/sonata.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if H5READER_USE_MPI
static h5reader *make_reader(const char *when) {
    if (strcmp(when, "before-init") != 0) {
        MPI_Init(NULL, NULL);
    }
    if (strcmp(when, "after-finalize") == 0) {
        MPI_Finalize();
    }
    if (strcmp(when, "null-comm") == 0) {
        return make_collective_reader(MPI_COMM_NULL, true, true);
    }
    if (strcmp(when, "other-mpi") == 0) {
        bool open_mpi = h5reader_running_mpi() == H5READER_MPI_OPEN_MPI;
        return h5reader_create_from_handle(open_mpi ? H5READER_MPI_MPICH : H5READER_MPI_OPEN_MPI,
                                           open_mpi ? 0x44000000 : 0, "backend=collective");
    }
#else
static h5reader *make_reader(const char *when) {
    (void)when;
#endif
    return make_collective_reader(MPI_COMM_WORLD, true, true);
}

static void stop_mpi(void) {
#if H5READER_USE_MPI
    if (h5reader_running_mpi() != H5READER_MPI_INACTIVE) {
        MPI_Finalize();
    }
#endif
}

static bool complain(const char *what, const char *detail) {
    fprintf(stderr, "consumer: %s: %s\n", what, detail != NULL ? detail : "none");
    return false;
}

/* The targets of the selected edges, or NULL. */
static uint64_t *read_targets(h5reader_population *edges, const h5reader_selection *selection,
                              size_t count) {
    uint64_t *targets = (uint64_t *)calloc(count + 1, sizeof *targets);
    if (h5reader_read_column(edges, selection, "target_node_id", H5READER_UINT64, targets,
                             count * sizeof *targets) != H5READER_OK) {
        free(targets);
        return NULL;
    }
    return targets;
}

/* The synapses found through the index must be those that a scan of the whole column finds. */
static bool load_synapses(const h5reader *reader, h5reader_population *edges) {
    uint64_t rank = (uint64_t)h5reader_rank(reader);
    uint64_t ranks = (uint64_t)h5reader_rank_count(reader);
    uint64_t cell_count = 0;
    if (h5reader_count_targets(edges, &cell_count) != H5READER_OK) {
        return complain("cannot count the cells", h5reader_error_message());
    }
    h5reader_selection *cells = h5reader_select_strided(rank, cell_count, ranks);
    h5reader_selection *synapses = h5reader_afferent_edges(edges, cells);
    h5reader_selection *all = h5reader_select_all();
    size_t own_count = h5reader_selection_size(synapses);
    size_t edge_count = h5reader_describe_population(edges)->size;
    uint64_t *own = read_targets(edges, synapses, own_count);
    uint64_t *every = read_targets(edges, all, edge_count);

    bool ok = own != NULL && every != NULL && own_count > 0;
    size_t matched = 0;
    for (size_t i = 0; ok && i < edge_count; i++) {
        if (every[i] % ranks == rank) {
            ok = matched < own_count && own[matched++] == every[i];
        }
    }
    free(every);
    free(own);
    h5reader_selection_free(all);
    h5reader_selection_free(synapses);
    h5reader_selection_free(cells);
    return (ok && matched == own_count) || complain("wrong synapses", h5reader_error_message());
}

static bool contains(const char *text, const char *part) {
    return part == NULL ? text == NULL : text != NULL && strstr(text, part) != NULL;
}

static bool is_as_expected(const h5reader_file *file, const char *expected, const char *text) {
    const char *outcome = file != NULL ? h5reader_backend_name(file) : "error";
    const char *reason = file != NULL ? h5reader_fallback_reason(file) : h5reader_error_message();
    printf("%s: %s\n", outcome, reason != NULL ? reason : "as asked");
    return (strcmp(outcome, expected) == 0 && contains(reason, text)) || complain(expected, text);
}

int main(int argc, char **argv) {
    if (argc != 4 && argc != 5) {
        fprintf(stderr, "usage: consumer EDGES.h5 WHEN EXPECTED [TEXT]\n");
        return 2;
    }
    h5reader *reader = make_reader(argv[2]);
    h5reader_file *file = h5reader_open_file(reader, argv[1]);
    bool ok = is_as_expected(file, argv[3], argv[4]);
    if (ok && file != NULL) {
        h5reader_population *edges = h5reader_open_edges(file, NULL);
        ok = load_synapses(reader, edges);
        h5reader_close_population(edges);
    }
    h5reader_close_file(file);
    h5reader_destroy(reader);
    stop_mpi();
    return ok ? 0 : 1;
}
