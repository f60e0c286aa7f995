/* The command line. Like every part of the command, it fails through h5reader_fail. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include <h5reader/layer.h>

#define MAX_REPEATED_FLAGS 256

typedef struct {
    const char *values[MAX_REPEATED_FLAGS];
    size_t count;
} repeated_flag;

enum { LS = 1, READ = 2, PLAN = 4, COMPARE = 8, INFO = 16 };

typedef struct {
    const char *name;
    unsigned bit;
    const char *operands;
    size_t least_operands, most_operands;
    const char *help;
} command;

/* What was not given is NULL, 0 or false. */
typedef struct {
    const char **words; /* the command and its operands, and then NULL; for free() */
    const command *command;
    const char *file;         /* the first of `files` */
    const char *const *files; /* several only if `joins` */
    size_t file_count;
    const char *object;
    const char *slice;
    const char *options;
    const char *ids;
    const char *column;
    const char *field;
    const char *type;
    const char *format;
    const char *output;
    repeated_flag with;
    repeated_flag trials;
    uint64_t axis;
    uint64_t join_axis;
    uint64_t ranks;
    uint64_t nodes;
    uint64_t deal;
    uint64_t repeat;
    bool joins; /* the files, or those that a pattern matches */
    bool new_axis;
    bool skip_absent;
    bool cold;
    bool json;
    bool no_mpi;
    bool help;
    bool version;
} arguments;

h5reader_status parse_arguments(int argc, char **argv, arguments *given);

/* Answers --help or --version. */
void print_usage(const arguments *given);

#endif
