#include "arguments.h"

#include "ranks.h"
#include "report.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { SELECTING = READ | PLAN | COMPARE, EVERY = LS | SELECTING | INFO };

static const command commands[] = {
    {"ls", LS, "FILE [GROUP]", 1, 2, "List datasets, or a SONATA config's populations"},
    {"read", READ, "FILE DATASET [SLICE]", 2, 3, "Write values as text, CSV, JSON, raw or .npy"},
    {"plan", PLAN, "FILE DATASET [SLICE]", 2, 3, "Predict a read's cost on any number of ranks"},
    {"compare", COMPARE, "FILE DATASET [SLICE]", 2, 3,
     "Time a read on each backend, and name the winner"},
    {"info", INFO, "", 0, 0, "Show the build, its backends, codecs and options"},
};

typedef enum { SWITCH, TEXT, REPEATED, INDEX, COUNT } flag_kind;

typedef struct {
    const char *name;
    const char *value;
    const char *help;
    size_t offset;
    flag_kind kind;
    unsigned commands;
    char letter;
} flag;

#define AT(member) offsetof(arguments, member)

static const flag flags[] = {
    {"ids", "FILE", "take one axis's indices from a file (-: standard input)", AT(ids), TEXT,
     SELECTING, 'i'},
    {"column", "NAME|N", "the column of that file, by its header or from 1", AT(column), TEXT,
     SELECTING, 0},
    {"axis", "N", "the axis of the ids (default 0); SLICE covers the others", AT(axis), INDEX,
     SELECTING, 0},
    {"join", "AXIS", "take several FILEs or patterns, and join them on this axis", AT(join_axis),
     INDEX, LS | READ, 0},
    {"new-axis", "", "the files lack that axis, and each is one index of it", AT(new_axis), SWITCH,
     LS | READ, 0},
    {"skip-absent", "", "join only the files that have the dataset", AT(skip_absent), SWITCH,
     LS | READ, 0},
    {"field", "NAME", "one field of a compound", AT(field), TEXT, SELECTING, 0},
    {"type", "TYPE", "convert to int8 ... uint64, float32, float64 or string", AT(type), TEXT,
     READ | COMPARE, 't'},
    {"output", "FILE", "write there instead of to standard output", AT(output), TEXT, READ, 'o'},
    {"format", "FORMAT", "text, csv, json, raw or npy (default: by the output's name)", AT(format),
     TEXT, READ, 'f'},
    {"with", "DATASET", "another dataset in the same batch; may be repeated", AT(with), REPEATED,
     PLAN | COMPARE, 0},
    {"ranks", "N", "ranks in the job (default: as many as are running)", AT(ranks), COUNT, PLAN,
     'n'},
    {"nodes", "N", "nodes in the job (default 1)", AT(nodes), COUNT, PLAN, 0},
    {"deal", "N", "deal rows to ranks N at a time (default: one slab each)", AT(deal), COUNT,
     PLAN | COMPARE, 0},
    {"try", "OPTIONS", "another candidate; may be repeated", AT(trials), REPEATED, COMPARE, 0},
    {"repeat", "N", "runs of each candidate (default 3)", AT(repeat), COUNT, COMPARE, 0},
    {"cold", "", "drop the file from the page cache before each run", AT(cold), SWITCH, COMPARE, 0},
    {"options", "OPTIONS", "the reader's key=value,...; see h5reader info", AT(options), TEXT,
     EVERY, 'O'},
    {"json", "", "print JSON", AT(json), SWITCH, EVERY, 0},
    {"no-mpi", "", "work alone, even under mpirun", AT(no_mpi), SWITCH, EVERY, 0},
    {"help", "", "show the flags; after a command, that command's", AT(help), SWITCH, EVERY, 'h'},
    {"version", "", "show the version", AT(version), SWITCH, EVERY, 'V'},
};

enum {
    COMMAND_COUNT = sizeof commands / sizeof *commands,
    FLAG_COUNT = sizeof flags / sizeof *flags,
    FIRST_LONG_CODE = 256
};

typedef struct {
    const char **words; /* the command and its operands */
    size_t word_count;
    bool seen[FLAG_COUNT];
} command_line;

static void print_flags(unsigned wanted) {
    for (const flag *each = flags; each < flags + FLAG_COUNT; each++) {
        if ((each->commands & wanted) == wanted) {
            const char letter[] = {'-', each->letter, ',', 0};
            printf("  %3s --%s %-*s %s\n", each->letter ? letter : "", each->name,
                   15 - (int)strlen(each->name), each->value, each->help);
        }
    }
}

static void print_overview(void) {
    puts("Usage: h5reader COMMAND [FLAG...]\nRead selections from HDF5 datasets, with or without "
         "mpirun.\n");
    for (const command *each = commands; each < commands + COMMAND_COUNT; each++) {
        printf("  %s %-*s %s\n", each->name, 28 - (int)strlen(each->name), each->operands,
               each->help);
    }
    printf("  %-29s %s\n\n", "run [--report] PROGRAM...",
           "Speed up a program that reads with HDF5");
    print_flags(EVERY);
    puts("\nExit status: 0 for success, 1 for a failure, 2 for a wrong command line.");
}

static void print_help(const command *chosen) {
    printf("Usage: h5reader %s [FLAG...] %s\n%s.\n\n", chosen->name, chosen->operands,
           chosen->help);
    print_flags(chosen->bit);
    if (chosen->bit & SELECTING) {
        puts("\nSLICE is what NumPy takes between its brackets, and each axis is selected on its "
             "own:\n  '100:200'   '::4, -10:'   '[7,2,2], 0'   '..., 3'");
    }
}

static h5reader_status parse_number(const flag *chosen, const char *text, uint64_t *number) {
    char *end = NULL;
    uint64_t least = chosen->kind == COUNT;
    *number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || *number < least || *number > INT_MAX) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT,
                             "--%s takes a whole number from %" PRIu64 " to %d, not '%s'",
                             chosen->name, least, INT_MAX, text);
    }
    return H5READER_OK;
}

static h5reader_status append_value(const flag *chosen, const char *text, repeated_flag *list) {
    if (list->count == MAX_REPEATED_FLAGS) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "--%s may be given at most %d times",
                             chosen->name, MAX_REPEATED_FLAGS);
    }
    list->values[list->count++] = text;
    return H5READER_OK;
}

static h5reader_status store_flag(size_t index, const char *text, command_line *line,
                                  arguments *given) {
    const flag *chosen = &flags[index];
    void *member = (char *)given + chosen->offset;
    if (line->seen[index] && chosen->kind != REPEATED && chosen->kind != SWITCH) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "--%s is given twice", chosen->name);
    }
    line->seen[index] = true;
    switch (chosen->kind) {
    case SWITCH:
        *(bool *)member = true;
        return H5READER_OK;
    case TEXT:
        *(const char **)member = text;
        return H5READER_OK;
    case REPEATED:
        return append_value(chosen, text, member);
    default:
        return parse_number(chosen, text, member);
    }
}

static h5reader_status store_word(const char *word, command_line *line) {
    line->words[line->word_count++] = word;
    return H5READER_OK;
}

static int flag_code(size_t index) {
    return flags[index].letter ? flags[index].letter : FIRST_LONG_CODE + (int)index;
}

static h5reader_status store_code(int code, const char *word, command_line *line,
                                  arguments *given) {
    if (code == 1) {
        return store_word(optarg, line);
    }
    for (size_t i = 0; i < FLAG_COUNT; i++) {
        if (code == flag_code(i)) {
            return store_flag(i, optarg, line, given);
        }
    }
    return h5reader_fail(H5READER_ERROR_ARGUMENT,
                         code == ':' ? "%s needs a value" : "unknown flag '%s'", word);
}

/* Slices such as -10: look like flags. getopt takes each as the flag -1 with the value "0:". */
#define NEGATIVE_NUMBERS "0::1::2::3::4::5::6::7::8::9::"

static h5reader_status scan(int argc, char **argv, command_line *line, arguments *given) {
    struct option table[FLAG_COUNT + 1] = {{0}};
    char letters[sizeof NEGATIVE_NUMBERS + 2 + 2 * (size_t)FLAG_COUNT] = "-:" NEGATIVE_NUMBERS;
    char *next_letter = strchr(letters, 0);
    for (size_t i = 0; i < FLAG_COUNT; i++) {
        bool has_value = flags[i].kind != SWITCH;
        table[i] = (struct option){flags[i].name, has_value, NULL, flag_code(i)};
        if (flags[i].letter) {
            next_letter += sprintf(next_letter, "%c%s", flags[i].letter, has_value ? ":" : "");
        }
    }
    h5reader_status status = H5READER_OK;
    while (!status) {
        const char *word = argv[optind];
        int code = getopt_long(argc, argv, letters, table, NULL);
        if (code == -1) {
            break;
        }
        status = code >= '0' && code <= '9' ? store_word(word, line)
                                            : store_code(code, word, line, given);
    }
    while (!status && optind < argc) {
        status = store_word(argv[optind++], line);
    }
    return status;
}

static bool names_a_file(const char *word) {
    struct stat entry;
    return stat(word, &entry) == 0 && S_ISREG(entry.st_mode);
}

static bool is_pattern(const char *word) {
    return strpbrk(word, "*?[") && !names_a_file(word);
}

/* Of several files and what follows them, how many words are not files. */
static size_t count_other_operands(const command *chosen, const char *last, size_t operands) {
    if (chosen->bit == LS) {
        return operands > 1 && !names_a_file(last) && !is_pattern(last);
    }
    bool is_slice = operands > 2 && last[strspn(last, "0123456789+-:,.[] ")] == 0;
    return operands > 1 ? 1 + (size_t)is_slice : 0;
}

static void assign_operands(const command_line *line, arguments *given) {
    size_t operands = line->word_count - 1;
    bool by_flag = given->new_axis || given->skip_absent;
    for (size_t i = 0; i < FLAG_COUNT; i++) {
        by_flag |= line->seen[i] && flags[i].offset == AT(join_axis);
    }
    given->files = line->words + 1;
    given->file = given->files[0];
    given->file_count = operands > 0;
    if (by_flag) {
        given->file_count =
            operands - count_other_operands(given->command, line->words[operands], operands);
    }
    given->joins =
        by_flag || (operands > 0 && given->command->bit & (LS | READ) && is_pattern(given->file));
    given->object = given->files[given->file_count];
    given->slice = given->object ? given->files[given->file_count + 1] : NULL;
}

static h5reader_status check_usage(const command_line *line, const arguments *given) {
    const command *chosen = given->command;
    for (size_t i = 0; i < FLAG_COUNT; i++) {
        if (line->seen[i] && !(flags[i].commands & chosen->bit)) {
            return h5reader_fail(H5READER_ERROR_ARGUMENT, "%s has no flag --%s", chosen->name,
                                 flags[i].name);
        }
    }
    size_t operands = line->word_count - (given->file_count > 1 ? given->file_count : 1);
    if (operands > chosen->most_operands && chosen->most_operands > 0) {
        return h5reader_fail(
            H5READER_ERROR_ARGUMENT, "unexpected '%s'; put a slice that has spaces in quotes%s",
            line->words[chosen->most_operands + 1],
            chosen->bit & (LS | READ) ? ", and give --join for several files" : "");
    }
    if (operands < chosen->least_operands || operands > chosen->most_operands) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "usage: h5reader %s %s", chosen->name,
                             chosen->operands);
    }
    if (!given->ids && (given->column || given->axis)) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "--column and --axis go with --ids");
    }
    return H5READER_OK;
}

h5reader_status parse_arguments(int argc, char **argv, arguments *given) {
    given->words = or_exit(calloc((size_t)argc + 1, sizeof(const char *)));
    command_line line = {.words = given->words};
    h5reader_status status = scan(argc, argv, &line, given);
    if (status || given->version || (given->help && !line.words[0])) {
        return status;
    }
    if (!line.words[0]) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT,
                             "name a command: ls, read, plan, compare, info or run");
    }
    for (const command *each = commands; each < commands + COMMAND_COUNT; each++) {
        if (strcmp(each->name, line.words[0]) == 0) {
            given->command = each;
        }
    }
    if (!given->command) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT,
                             "unknown command '%s'; there are ls, read, plan, compare and info",
                             line.words[0]);
    }
    assign_operands(&line, given);
    return given->help ? H5READER_OK : check_usage(&line, given);
}

void print_usage(const arguments *given) {
    if (this_rank() > 0) {
        return;
    }
    if (given->version) {
        printf(given->json ? "{\"version\": \"%s\"}\n" : "h5reader %s\n",
               h5reader_build()->version);
    } else if (given->command) {
        print_help(given->command);
    } else {
        print_overview();
    }
}
