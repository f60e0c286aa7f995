/* Loads a circuit (load.c) with each backend in turn, and compares them:
 *
 *     mpirun -n 4 load_circuit EDGES.h5 [POPULATION]
 *     mpirun -n 4 load_circuit CONFIG.json [NODE_SET] */
#include "job.h"
#include "load.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *path;
    bool is_config;
    const char *node_set; /* or NULL */
} circuit_name;

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15;
    return hash ^ hash >> 29;
}

static uint64_t mix_numbers(uint64_t hash, const double *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t word = 0;
        memcpy(&word, &numbers[i], sizeof word);
        hash = mix(hash, word);
    }
    return hash;
}

/* A sum over cells, so it does not depend on the number of ranks. */
static uint64_t checksum(const circuit_part *part) {
    uint64_t sum = 0;
    for (size_t i = 0; i < part->cell_count; i++) {
        uint64_t hash = mix_numbers(1, part->cells[i].numbers, CELL_NUMBERS);
        for (size_t text = 0; text < CELL_TEXTS; text++) {
            for (const char *c = part->cells[i].texts[text]; c != NULL && *c != '\0'; c++) {
                hash = mix(hash, (unsigned char)*c);
            }
        }
        for (uint64_t row = part->offsets[i]; row < part->offsets[i + 1]; row++) {
            hash = mix_numbers(hash, part->synapses[row].numbers, SYNAPSE_NUMBERS);
        }
        sum += hash;
    }
    return job_sum(sum);
}

/* Of the edges' file, and of the nodes' if that is another. */
static h5reader_statistics total_statistics(const circuit_input *input) {
    h5reader_file *file = h5reader_describe_population(input->edges)->file;
    h5reader_file *other =
        input->nodes != NULL ? h5reader_describe_population(input->nodes)->file : file;
    h5reader_statistics total;
    h5reader_statistics more = {0};
    require(h5reader_job_statistics(file, NULL, &total, NULL, sizeof total) == H5READER_OK);
    require(other == file ||
            h5reader_job_statistics(other, NULL, &more, NULL, sizeof more) == H5READER_OK);
    total.requests += more.requests;
    total.bytes_read += more.bytes_read;
    return total;
}

/* Prints the backend's row, under a heading if it is the first, and gives its checksum. */
static uint64_t try_backend(const char *backend, circuit_name name, const char *population,
                            bool first) {
    char options[64];
    snprintf(options, sizeof options, "backend=%s", backend);
    h5reader *reader = h5reader_create_mpi(MPI_COMM_WORLD, options);
    const double start = job_seconds();
    circuit_input input = name.is_config
                              ? open_from_config(reader, name.path, population, name.node_set)
                              : open_from_file(reader, name.path, population);
    circuit_part part = load_part(reader, &input);
    const double seconds = job_seconds() - start;

    const h5reader_statistics job = total_statistics(&input);
    const uint64_t cells = job_sum(part.cell_count);
    const uint64_t synapses = job_sum(part.offsets[part.cell_count]);
    const uint64_t sum = checksum(&part);
    if (job_rank() == 0 && first) {
        printf("%s: cells %" PRIu64 ", synapses %" PRIu64 ", ranks %d\n", population, cells,
               synapses, h5reader_rank_count(reader));
        printf("%-12s %8s %9s %12s  %s\n", "backend", "seconds", "requests", "bytes", "checksum");
    }
    if (job_rank() == 0) {
        const char *used = h5reader_backend_name(h5reader_describe_population(input.edges)->file);
        const bool other = strcmp(used, backend) != 0;
        printf("%-12s %8.3f %9" PRIu64 " %12" PRIu64 "  %016" PRIx64 "%s%s\n", backend, seconds,
               job.requests, job.bytes_read, sum, other ? "  ran as " : "", other ? used : "");
        fflush(stdout);
    }
    free_part(&part);
    close_input(&input);
    h5reader_destroy(reader);
    return sum;
}

static void compare_backends(circuit_name name, const char *population) {
    const uint64_t expected = try_backend(h5reader_backend_at(0), name, population, true);
    for (size_t i = 1; h5reader_backend_at(i) != NULL; i++) {
        job_require(try_backend(h5reader_backend_at(i), name, population, false) == expected,
                    "the checksums differ");
    }
}

static void compare_on_every_population(circuit_name name) {
    h5reader *reader = h5reader_create_mpi(MPI_COMM_WORLD, NULL);
    h5reader_population_list *list = NULL;
    if (name.is_config) {
        h5reader_circuit *circuit = h5reader_open_circuit(reader, name.path);
        list = h5reader_circuit_populations(circuit, H5READER_POPULATION_EDGES);
        h5reader_close_circuit(circuit);
    } else {
        h5reader_file *file = h5reader_open_file(reader, name.path);
        list = h5reader_list_populations(file, H5READER_POPULATION_EDGES);
        h5reader_close_file(file);
    }
    h5reader_destroy(reader);
    require(list != NULL);
    if (list->count == 0) {
        compare_backends(name, NULL); /* fails, and says that there are no edges */
    }
    for (size_t i = 0; i < list->count; i++) {
        compare_backends(name, list->names[i]);
    }
    h5reader_population_list_free(list);
}

int main(int argc, char **argv) {
    job_start();
    job_require((argc == 2 || argc == 3) && argv[1][0] != '-',
                "usage: load_circuit EDGES.h5 [POPULATION]\n"
                "       load_circuit CONFIG.json [NODE_SET]");
    const char *suffix = strrchr(argv[1], '.');
    const bool is_config = suffix != NULL && strcasecmp(suffix, ".json") == 0;
    const circuit_name name = {argv[1], is_config, is_config ? argv[2] : NULL};
    if (argc == 3 && !is_config) {
        compare_backends(name, argv[2]);
    } else {
        compare_on_every_population(name);
    }
    job_finish();
    return 0;
}
