/* Writes a synthetic SONATA circuit for load_circuit to read. */
#include "circuit.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] = "usage: make_circuit [OPTION]... OUT.h5\n"
                            "  --cells N     cells (4000)\n"
                            "  --synapses N  synapses a cell, on average (1200)\n"
                            "  --seed N      of the random values (1)\n"
                            "  --chunk N     rows a chunk of the synapse columns (0: contiguous)\n"
                            "  --gzip N      their compression level, with --chunk (0: none)\n";

static bool parse_number(const char *option, const char *text, uint64_t *number) {
    char *end = NULL;
    *number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end != '\0' || *number == ULLONG_MAX) {
        fprintf(stderr, "make_circuit: --%s takes a whole number, not '%s'\n", option, text);
        return false;
    }
    return true;
}

int main(int argc, char **argv) {
    circuit_options circuit = {.cells = 4000, .synapses_per_cell = 1200, .seed = 1};
    uint64_t gzip_level = 0;
    uint64_t *const numbers[] = {&circuit.cells, &circuit.synapses_per_cell, &circuit.seed,
                                 &circuit.chunk_rows, &gzip_level};
    static const struct option options[] = {
        {"cells", required_argument, NULL, 0},
        {"synapses", required_argument, NULL, 0},
        {"seed", required_argument, NULL, 0},
        {"chunk", required_argument, NULL, 0},
        {"gzip", required_argument, NULL, 0},
        {"help", no_argument, NULL, 'h'},
        {NULL, 0, NULL, 0},
    };
    int which = 0;
    int letter = 0;
    while ((letter = getopt_long(argc, argv, "h", options, &which)) == 0) {
        if (!parse_number(options[which].name, optarg, numbers[which])) {
            return 2;
        }
    }
    if (letter != -1 || optind != argc - 1) {
        fputs(usage, letter == 'h' ? stdout : stderr);
        return letter == 'h' ? 0 : 2;
    }
    circuit.gzip_level = gzip_level < UINT_MAX ? (unsigned)gzip_level : UINT_MAX;
    return write_circuit(argv[optind], &circuit) ? 0 : 1;
}
