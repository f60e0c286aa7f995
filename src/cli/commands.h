/* What each command does. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "arguments.h"

enum { EXIT_USAGE = 2 };

h5reader_status command_ls(const arguments *given);
h5reader_status command_read(const arguments *given);
h5reader_status command_plan(const arguments *given);
h5reader_status command_compare(const arguments *given);
h5reader_status command_info(const arguments *given);

/* `words` follow "run" on the command line. Gives the exit status, if it returns. */
int command_run(char **words);

#endif
