#include "output.h"

#include "npy.h"
#include "ranks.h"
#include "report.h"

#include <errno.h>
#include <h5reader/joined.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static bool find_format(const char *name, output_format *format) {
    static const struct {
        const char *name;
        output_format format;
    } known[] = {{"text", FORMAT_TEXT}, {"csv", FORMAT_CSV}, {"json", FORMAT_JSON},
                 {"raw", FORMAT_RAW},   {"bin", FORMAT_RAW}, {"npy", FORMAT_NPY}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (strcasecmp(name, known[i].name) == 0) {
            *format = known[i].format;
            return true;
        }
    }
    return false;
}

h5reader_status choose_format(const arguments *given, output_format *format) {
    const char *extension = given->output ? strrchr(given->output, '.') : NULL;
    *format = given->json ? FORMAT_JSON : FORMAT_TEXT;
    if (given->format && !find_format(given->format, format)) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT,
                             "unknown format '%s'; there are text, csv, json, raw and npy",
                             given->format);
    }
    if (given->json && *format != FORMAT_JSON) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "--json contradicts --format %s",
                             given->format);
    }
    if (!given->format && !given->json && extension) {
        find_format(extension + 1, format);
    }
    return H5READER_OK;
}

void write_opening(FILE *stream, const output_layout *layout, const char *dataset) {
    if (layout->format == FORMAT_NPY) {
        write_npy_header(stream, layout->element, layout->shape, layout->axis_count);
    } else if (layout->format == FORMAT_JSON) {
        json_t *members = json_pack("{so so so}", "dataset", json_text(dataset), "type",
                                    json_text(layout->element->name), "shape",
                                    json_shape(layout->shape, layout->axis_count));
        fputc('{', stream);
        json_dumpf(members, stream, JSON_EMBED);
        fputs(", \"values\":\n", stream);
        json_decref(members);
    } else if (layout->format == FORMAT_CSV &&
               layout->element->type_class == H5READER_CLASS_COMPOUND) {
        write_field_names(stream, layout->element);
    }
}

/* Lists nest down to the first axis of length 0. */
static void write_empty_lists(FILE *stream, const uint64_t *shape) {
    fputc('[', stream);
    for (uint64_t i = 0; i < *shape && !ferror(stream); i++) {
        fputs(i ? "," : "", stream);
        write_empty_lists(stream, shape + 1);
    }
    fputc(']', stream);
}

void write_closing(FILE *stream, const output_layout *layout) {
    if (layout->format != FORMAT_JSON) {
        return;
    }
    if (layout->size == 0) {
        write_empty_lists(stream, layout->shape);
    }
    fputs("}\n", stream);
}

/* How many axes start anew at this position. */
static size_t axes_starting(const output_layout *layout, uint64_t position) {
    size_t axis = layout->axis_count;
    while (axis > 0 && position % layout->shape[axis - 1] == 0) {
        position /= layout->shape[--axis];
    }
    return layout->axis_count - axis;
}

static void write_repeated(FILE *stream, char character, size_t count) {
    for (size_t i = 0; i < count; i++) {
        fputc(character, stream);
    }
}

/* A line is a row of the last axis, except that vectors and compounds have one element a line. */
void write_block(FILE *stream, const output_layout *layout, const char *values,
                 const region_block *block) {
    bool json = layout->format == FORMAT_JSON;
    bool one_a_line =
        layout->axis_count < 2 || layout->element->type_class == H5READER_CLASS_COMPOUND;
    size_t starting = block->size ? axes_starting(layout, block->position) : 0;
    for (uint64_t i = 0; i < block->size; i++) {
        uint64_t next = block->position + i + 1;
        write_repeated(stream, '[', json ? starting : 0);
        write_element(stream, layout->format, layout->element,
                      values + i * layout->element->native_bytes);
        starting = axes_starting(layout, next);
        bool ends_line = one_a_line || starting > 0;
        write_repeated(stream, ']', json ? starting : 0);
        if (json ? next < layout->size : !ends_line) {
            fputc(cell_delimiter(layout->format), stream);
        }
        if (ends_line) {
            fputc('\n', stream);
        }
    }
}

static bool is_file(const struct stat *target, const char *path) {
    struct stat other;
    int failed = strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &other) : stat(path, &other);
    return !failed && other.st_dev == target->st_dev && other.st_ino == target->st_ino;
}

/* The input may reach other HDF5 files, through links and virtual datasets. The signature lies at
 * 0 or, behind a user block, at 512 times a power of two. */
static bool is_hdf5(const char *path) {
    FILE *stream = fopen(path, "rb");
    if (!stream) {
        return false;
    }
    char start[8];
    bool found = false;
    for (off_t offset = 0;
         !found && fseeko(stream, offset, SEEK_SET) == 0 && fread(start, sizeof start, 1, stream);
         offset = offset ? 2 * offset : 512) {
        found = memcmp(start, "\x89HDF\r\n\x1A\n", sizeof start) == 0;
    }
    fclose(stream);
    return found;
}

static h5reader_status check_target(const arguments *given, const inputs *opened, bool piped,
                                    const char *name) {
    struct stat target;
    if ((piped ? fstat(STDOUT_FILENO, &target) : stat(name, &target)) || !S_ISREG(target.st_mode)) {
        return H5READER_OK;
    }
    bool is_input = is_file(&target, h5reader_file_path(opened->file)) ||
                    (given->ids && is_file(&target, given->ids));
    for (size_t i = 0; !is_input && h5reader_joined_part(opened->datasets[0], i, NULL); i++) {
        is_input = is_file(&target, h5reader_joined_part(opened->datasets[0], i, NULL));
    }
    if (is_input) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "%s is an input; choose another output",
                             name);
    }
    if (!piped && is_hdf5(name)) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "%s is an HDF5 file; choose another output",
                             name);
    }
    return H5READER_OK;
}

static const char *volatile unfinished_output;

static void remove_output_and_stop(int number) {
    if (unfinished_output) {
        unlink(unfinished_output);
    }
    raise(number);
}

/* A signal that nohup or the shell ignores stays so. */
static void remove_if_interrupted(const char *path) {
    static const int signals[] = {SIGHUP, SIGINT, SIGTERM, SIGXCPU, SIGXFSZ};
    const struct sigaction action = {.sa_handler = remove_output_and_stop,
                                     .sa_flags = (int)SA_RESETHAND};
    unfinished_output = path;
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        struct sigaction old;
        if (sigaction(signals[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL) {
            sigaction(signals[i], &action, NULL);
        }
    }
}

static h5reader_status fail_writing(const destination *out) {
    return h5reader_fail(H5READER_ERROR_IO, "cannot write %s: %s", out->name, strerror(errno));
}

/* The entry that writing to `name` would write, for free(). NULL for a pipe or a device, and for
 * /dev/stdout and its like, since the caller holds those files open. */
static char *replaceable_entry(const char *name) {
    enum { MOST_LINKS = 40 };
    char *path = or_exit(strdup(name));
    struct stat entry;
    struct stat of_descriptors = {0};
    stat("/proc/self/fd", &of_descriptors);
    for (int links = 0; lstat(path, &entry) == 0 && !S_ISREG(entry.st_mode); links++) {
        char link[PATH_MAX] = "";
        if (links == MOST_LINKS || entry.st_dev == of_descriptors.st_dev ||
            readlink(path, link, sizeof link - 1) < 0) {
            free(path);
            return NULL;
        }
        const char *slash = link[0] != '/' ? strrchr(path, '/') : NULL;
        char *next = NULL;
        int length = asprintf(&next, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, link);
        free(path);
        path = or_exit(length < 0 ? NULL : next);
    }
    return path;
}

/* The new file gets the permissions that writing in place would have left. */
static FILE *open_beside(destination *out) {
    struct stat old;
    bool exists = stat(out->target, &old) == 0;
    if (exists && access(out->target, W_OK) != 0) {
        return NULL;
    }
    const char *slash = strrchr(out->target, '/');
    int folder_length = slash ? (int)(slash + 1 - out->target) : 0;
    int length = asprintf(&out->temporary, "%.*s.h5reader-XXXXXX", folder_length, out->target);
    int descriptor = mkstemp(or_exit(length < 0 ? NULL : out->temporary));
    if (descriptor < 0) {
        return NULL;
    }
    remove_if_interrupted(out->temporary);
    mode_t mask = umask(0);
    umask(mask);
    bool keeps_group = !exists || fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                       fchown(descriptor, (uid_t)-1, old.st_gid) == 0;
    fchmod(descriptor, exists ? old.st_mode & (keeps_group ? 0777 : 0707) : 0666 & ~mask);
    return fdopen(descriptor, "wb");
}

h5reader_status open_destination(const arguments *given, const inputs *opened, output_format format,
                                 destination *out) {
    bool piped = !given->output || strcmp(given->output, "-") == 0;
    out->name = piped ? "standard output" : given->output;
    h5reader_status status = check_target(given, opened, piped, out->name);
    if (status) {
        return status;
    }
    /* Under mpirun, standard output is a terminal wherever it really goes. */
    if (!given->output && format >= FORMAT_RAW && !uses_mpi() && isatty(STDOUT_FILENO)) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT,
                             "binary output would go to the terminal; give --output FILE");
    }
    out->target = piped ? NULL : replaceable_entry(out->name);
    if (out->target) {
        out->stream = open_beside(out);
    } else {
        out->stream = piped ? stdout : fopen(out->name, "wb");
    }
    return out->stream ? H5READER_OK : fail_writing(out);
}

h5reader_status close_destination(destination *out, h5reader_status status) {
    if (out->stream && out->stream != stdout && fclose(out->stream) != 0 && !status) {
        status = fail_writing(out);
    }
    if (!status && unfinished_output && rename(out->temporary, out->target) != 0) {
        status = fail_writing(out);
    }
    if (status && unfinished_output) {
        unlink(unfinished_output);
    }
    unfinished_output = NULL;
    free(out->temporary);
    free(out->target);
    return status;
}
