/* The datasets and the selection that read, plan and compare work on. */
#ifndef CLI_QUERY_H
#define CLI_QUERY_H

#include "arguments.h"
#include "ids.h"
#include "region.h"

#define MAX_DATASETS (MAX_REPEATED_FLAGS + 1)

typedef struct {
    h5reader_file *file;
    h5reader_dataset *datasets[MAX_DATASETS]; /* of one shape */
    size_t count;
} inputs;

/* Collective. The first file that the command line names, or that its pattern matches. */
h5reader_file *open_first_file(h5reader *reader, const arguments *given);

/* Collective. A dataset of that file or, with --join, of all the files. */
h5reader_dataset *open_given_dataset(h5reader_file *first, const arguments *given,
                                     const char *name);

/* Collective. `opened` starts zeroed, and is closed after a failure too. */
h5reader_status open_inputs(h5reader *reader, const arguments *given, inputs *opened);
void close_inputs(inputs *opened);

typedef struct {
    region selected;
    id_list ids;
    uint64_t *listed;
} query;

/* Collective: rank 0 reads the ids for all. `parsed` starts zeroed, and is freed after a failure
 * too. */
h5reader_status parse_query(const inputs *opened, const arguments *given, query *parsed);
void free_query(query *parsed);

/* Refuses a selection, of all the datasets, that a command could not finish in reasonable time. */
h5reader_status check_query_size(const inputs *opened, const query *parsed,
                                 const char *command_name, uint64_t most_tebibytes);

#endif
