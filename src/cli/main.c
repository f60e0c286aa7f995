#include "arguments.h"
#include "ranks.h"
#include "report.h"

#include <stdlib.h>

enum { EXIT_USAGE = 2 };

int main(int argc, char **argv) {
    static arguments given;
    json_set_alloc_funcs(allocate_or_exit, free);
    h5reader_status status = parse_arguments(argc, argv, &given);
    if (!start_ranks(given.no_mpi)) {
        return EXIT_SUCCESS;
    }
    if (!status) {
        status = run_command(&given);
    }
    if (!status) {
        status = flush_stream(stdout, "standard output");
    }
    bool misused = status == H5READER_ERROR_ARGUMENT || status == H5READER_ERROR_OPTION;
    if (status) {
        print_note("%s", h5reader_error_message());
    }
    if (misused) {
        print_note("%s", status == H5READER_ERROR_OPTION ? "'h5reader info' lists the options"
                                                         : "see 'h5reader --help'");
    }
    stop_ranks();
    free((void *)given.words);
    if (misused) {
        return EXIT_USAGE;
    }
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
