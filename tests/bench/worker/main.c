/* Measures one workload. tests/bench/run calls it, and prints the command under --show-commands. */
#include "team.h"
#include "workloads.h"

#include <getopt.h>
#include <stdlib.h>

static const char usage[] =
    "usage: bench_worker [--data FOLDER] [--copies FOLDER] [--scale FACTOR] [--cold | --slow]\n"
    "       [--runs N] [--repeat-all] [--cap SECONDS] [--plan-ranks N]\n"
    "       WORKLOAD [READER...]\n"
    "With no reader, it only generates the files.";

static double positive_number(const char *text) {
    char *end = NULL;
    double number = strtod(text, &end);
    if (*end != '\0' || !(number > 0 && number < 1e9)) {
        die("\"%s\" is not a positive number below 10^9", text);
    }
    return number;
}

static void set_option(settings *with, int letter, const char *value) {
    switch (letter) {
    case 'd':
        with->folder = value;
        break;
    case 'o':
        with->copies = value;
        break;
    case 'x':
        with->scale = positive_number(value);
        break;
    case 'c':
        with->storage = STORAGE_COLD;
        break;
    case 's':
        with->storage = STORAGE_SLOW;
        break;
    case 'r':
        with->runs = is_named(value, "0") ? 0 : (int)positive_number(value);
        break;
    case 'a':
        with->repeats_all = true;
        break;
    case 't':
        with->cap_seconds = positive_number(value);
        break;
    case 'p':
        with->planned_ranks = (int)positive_number(value);
        break;
    default:
        die("%s", usage);
    }
}

static settings parse_arguments(int count, char **arguments) {
    static const struct option options[] = {{"data", required_argument, NULL, 'd'},
                                            {"copies", required_argument, NULL, 'o'},
                                            {"scale", required_argument, NULL, 'x'},
                                            {"cold", no_argument, NULL, 'c'},
                                            {"slow", no_argument, NULL, 's'},
                                            {"runs", required_argument, NULL, 'r'},
                                            {"repeat-all", no_argument, NULL, 'a'},
                                            {"cap", required_argument, NULL, 't'},
                                            {"plan-ranks", required_argument, NULL, 'p'},
                                            {0}};
    settings with = {.folder = ".", .scale = 1, .runs = -1, .cap_seconds = 60};
    for (int letter = 0; (letter = getopt_long(count, arguments, "", options, NULL)) != -1;) {
        set_option(&with, letter, optarg);
    }
    if (count == optind) {
        die("%s", usage);
    }
    with.workload = arguments[optind];
    with.readers = arguments + optind + 1;
    with.reader_count = (size_t)(count - optind - 1);
    return with;
}

int main(int argc, char **argv) {
    settings with = parse_arguments(argc, argv);
    if (is_named(with.workload, "circuit")) {
        run_circuit(&with);
    } else if (is_named(with.workload, "steps")) {
        run_steps(&with);
    } else if (is_named(with.workload, "barcodes")) {
        run_barcodes(&with);
    } else if (!run_one_process(&with) && !run_boxes(&with) && !run_many_ranks(&with) &&
               !run_started(&with) && !run_many_objects(&with) && !run_programs(&with)) {
        die("there is no workload named %s", with.workload);
    }
    team_stop();
    return EXIT_SUCCESS;
}
