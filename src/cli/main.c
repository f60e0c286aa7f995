#include "commands.h"
#include "ranks.h"
#include "report.h"

#include <stdlib.h>
#include <string.h>

static h5reader_status run_command(const arguments *given) {
    if (given->help || given->version) {
        print_usage(given);
        return H5READER_OK;
    }
    switch (given->command->bit) {
    case LS:
        return command_ls(given);
    case READ:
        return command_read(given);
    case PLAN:
        return command_plan(given);
    case COMPARE:
        return command_compare(given);
    default:
        return command_info(given);
    }
}

int main(int argc, char **argv) {
    /* The rest of its line is another program's, and that program is the one to start MPI. */
    if (argc > 1 && strcmp(argv[1], "run") == 0) {
        return command_run(argv + 2);
    }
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
