/* h5reader run: starts a program with the preload library, and on request reports on its reads. */
#include "commands.h"
#include "interop/stand_in.h"
#include "interop/tally.h"
#include "ranks.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* As env and timeout have them, so that they differ from most programs' own. */
enum { EXIT_CANNOT_START = 125, EXIT_CANNOT_EXECUTE = 126, EXIT_NO_PROGRAM = 127 };

static const char usage[] =
    "Usage: h5reader run [--report] PROGRAM [ARGUMENT...]\n"
    "Run a program that reads with HDF5, and serve its calls of H5Dread.\n\n"
    "      --report  say at the end what was served, and why the rest was passed on\n\n"
    "Put it after mpirun's own flags. H5READER_OPTIONS in the environment gives the options.\n"
    "Exit status: the program's; 125 if h5reader fails, 126 or 127 if the program cannot start.\n";

static int fail(int status, const char *what, const char *why) {
    (void)fprintf(stderr, "h5reader: %s: %s\n", what, why);
    return status;
}

/* At the end, since a sanitizer's runtime has to come first, and the user's own folders should. */
static int append_to(const char *variable, const char *path) {
    const char *earlier = getenv(variable);
    char *list = NULL;
    if (asprintf(&list, "%s%s%s", earlier ? earlier : "", earlier && *earlier ? ":" : "", path) <
        0) {
        return fail(EXIT_CANNOT_START, variable, strerror(errno));
    }
    setenv(variable, list, true);
    free(list);
    return EXIT_SUCCESS;
}

/* The preload library lies beside libh5reader, wherever that was installed. */
static int add_preload_library(void) {
    static const char name[] = "libh5reader_preload.so";
    Dl_info library = {0};
    char path[PATH_MAX + sizeof name] = "";
    if (!dladdr(h5reader_build(), &library) || !realpath(library.dli_fname, path)) {
        return fail(EXIT_CANNOT_START, "cannot find libh5reader", strerror(errno));
    }
    char *folder_end = strrchr(path, '/');
    memcpy(folder_end + 1, name, sizeof name);
    if (access(path, R_OK) != 0) {
        return fail(EXIT_CANNOT_START, path, strerror(errno));
    }
    if (strpbrk(path, ":;")) {
        return fail(EXIT_CANNOT_START, path, "the loader cannot be given a path with ':' or ';'");
    }
    if (!strchr(path, ' ')) {
        return append_to("LD_PRELOAD", path);
    }
    /* A blank ends a name in LD_PRELOAD, but not in LD_LIBRARY_PATH. */
    *folder_end = '\0';
    int status = append_to("LD_LIBRARY_PATH", path);
    return status == EXIT_SUCCESS ? append_to("LD_PRELOAD", name) : status;
}

static int execute(char **program) {
    execvp(*program, program);
    return fail(errno == ENOENT ? EXIT_NO_PROGRAM : EXIT_CANNOT_EXECUTE, *program, strerror(errno));
}

static void print_count(FILE *out, const char *verb, uint64_t reads, uint64_t bytes) {
    static const char *const units[] = {"kB", "MB", "GB", "TB", "PB", "EB"};
    (void)fprintf(out, "h5reader: %s %" PRIu64 " read%s", verb, reads, reads == 1 ? "" : "s");
    double amount = (double)bytes / 1000;
    size_t unit = 0;
    for (; amount >= 1000; unit++) {
        amount /= 1000;
    }
    if (bytes >= 1000) {
        (void)fprintf(out, " of %.1f %s", amount, units[unit]);
    } else if (bytes > 0) {
        (void)fprintf(out, " of %" PRIu64 " byte%s", bytes, bytes == 1 ? "" : "s");
    }
}

static void print_report(FILE *out, const tally *t) {
    print_count(out, "served", t->reads[SERVED], t->bytes[SERVED]);
    if (t->collective_reads > 0) {
        (void)fprintf(out, ", %" PRIu64 " of them collectively", (uint64_t)t->collective_reads);
    }
    bool has_reads = t->reads[SERVED] > 0;
    for (outcome why = SERVED + 1; why < OUTCOME_COUNT; why++) {
        if (t->reads[why] > 0) {
            (void)fputc('\n', out);
            print_count(out, "passed on", t->reads[why], t->bytes[why]);
            (void)fprintf(out, ": %s", outcome_reason(why));
            has_reads = true;
        }
    }
    (void)fputs(has_reads ? "\n"
                          : ": no call of H5Dread reached h5reader. If the program does read, its "
                            "HDF5 is linked statically, or called by address\n",
                out);
    for (size_t i = 0; i < MOST_NOTES && *t->notes[i]; i++) {
        (void)fprintf(out, "h5reader: %.*s\n", NOTE_CAPACITY, t->notes[i]);
    }
}

/* Under MPI, rank 0's tally has the counts of the whole job. Another rank's still has some only if
 * they could not be gathered, and those of a program that h5reader cannot serve say nothing new. */
static bool has_news(const tally *t) {
    const char *rank = launcher_rank();
    bool found = !rank || strcmp(rank, "0") == 0;
    for (outcome o = SERVED; o < OUTCOME_COUNT; o++) {
        found |= o != PASSED_NOT_LOADED && t->reads[o] > 0;
    }
    return found;
}

/* Hands on the signals that were sent to this process. The terminal's reach the program too. */
static int wait_for(pid_t child, const sigset_t *signals) {
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t sent;
        if (sigwaitinfo(signals, &sent) > 0 && sent.si_code <= 0) {
            kill(child, sent.si_signo);
        }
    }
    return status;
}

static int execute_and_report(char **program, const char *path, const tally *t) {
    static const int handed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGCHLD};
    sigset_t signals;
    sigset_t earlier;
    sigemptyset(&signals);
    for (size_t i = 0; i < sizeof handed_on / sizeof *handed_on; i++) {
        sigaddset(&signals, handed_on[i]);
    }
    sigprocmask(SIG_BLOCK, &signals, &earlier);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0) {
        (void)signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &earlier, NULL);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setenv(TALLY_VARIABLE, path, true);
        _exit(execute(program));
    }
    int status = child > 0 ? wait_for(child, &signals) : 0;
    unlink(path);
    if (child < 0) {
        return fail(EXIT_CANNOT_START, "cannot start a process", strerror(errno));
    }
    bool has_run = !WIFEXITED(status) || (WEXITSTATUS(status) != EXIT_CANNOT_EXECUTE &&
                                          WEXITSTATUS(status) != EXIT_NO_PROGRAM);
    if ((has_run || t->reads[SERVED] > 0) && has_news(t)) {
        /* In one write, so that it does not mix with other ranks' output. */
        static char text[1 << 14];
        (void)setvbuf(stderr, text, _IOFBF, sizeof text);
        print_report(stderr, t);
        (void)fflush(stderr);
    }
    if (WIFSIGNALED(status)) {
        prctl(PR_SET_DUMPABLE, 0); /* the program's core is the one to keep */
        sigprocmask(SIG_SETMASK, &earlier, NULL);
        (void)raise(WTERMSIG(status));
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static int execute_with_tally(char **program) {
    const char *folder = getenv("TMPDIR");
    char name[PATH_MAX];
    char path[PATH_MAX];
    (void)snprintf(name, sizeof name, "%s/h5reader-XXXXXX", folder && *folder ? folder : "/tmp");
    int descriptor = mkstemp(name);
    if (descriptor < 0) {
        return fail(EXIT_CANNOT_START, name, strerror(errno));
    }
    static const tally empty;
    bool is_made = write(descriptor, &empty, sizeof empty) == sizeof empty && realpath(name, path);
    const tally *t = is_made ? tally_map(path) : NULL;
    if (!t) {
        int status = fail(EXIT_CANNOT_START, name, strerror(errno));
        unlink(name);
        return status;
    }
    close(descriptor);
    return execute_and_report(program, path, t);
}

int command_run(char **words) {
    bool reports = false;
    for (; *words && **words == '-'; words++) {
        if (strcmp(*words, "--") == 0) {
            words++;
            break;
        }
        if (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0) {
            return fputs(usage, stdout) < 0;
        }
        if (strcmp(*words, "--report") != 0) {
            return fail(EXIT_USAGE, *words, "no such flag; see 'h5reader run --help'");
        }
        reports = true;
    }
    if (!*words) {
        return fail(EXIT_USAGE, "run needs a program", "see 'h5reader run --help'");
    }
    /* Within the program, a mistake in the options would only make every read go to HDF5. Whether
     * a backend can be used, this process cannot tell. */
    h5reader *reader = h5reader_create(NULL);
    if (!reader && h5reader_last_status() == H5READER_ERROR_OPTION) {
        return fail(EXIT_USAGE, h5reader_error_message(), "'h5reader info' lists the options");
    }
    h5reader_destroy(reader);
    if (launcher_rank()) {
        unsetenv(OUTSIDE_LAUNCHER_VARIABLE);
    } else {
        setenv(OUTSIDE_LAUNCHER_VARIABLE, "1", true);
    }
    int status = add_preload_library();
    if (status != EXIT_SUCCESS) {
        return status;
    }
    return reports ? execute_with_tally(words) : execute(words);
}
