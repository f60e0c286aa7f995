#include "checks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TEXT_BYTES = 2048 };

const char *const test_backends[TEST_BACKEND_COUNT] = {"serial", "aggregating", "collective",
                                                       "phdf5", "auto"};

static char context[TEXT_BYTES];
static int captured = -1;
static int saved_output;
static int saved_error;

void test_context(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
}

void capture_begin(void) {
    (void)fflush(NULL);
    captured = memfd_create("terminal", 0);
    assert_true(captured >= 0);
    saved_output = dup(STDOUT_FILENO);
    saved_error = dup(STDERR_FILENO);
    dup2(captured, STDOUT_FILENO);
    dup2(captured, STDERR_FILENO);
}

static void restore_terminal(void) {
    (void)fflush(NULL);
    dup2(saved_output, STDOUT_FILENO);
    dup2(saved_error, STDERR_FILENO);
    close(saved_output);
    close(saved_error);
}

char *capture_end(void) {
    restore_terminal();
    off_t size = lseek(captured, 0, SEEK_END);
    char *text = test_allocate((size_t)size + 1, 1);
    lseek(captured, 0, SEEK_SET);
    assert_int_equal(read(captured, text, (size_t)size), size);
    close(captured);
    captured = -1;
    return text;
}

void capture_end_silent(void) {
    char *text = capture_end();
    assert_that(text[0] == '\0', "printed unasked: %s", text);
    free(text);
}

static void run_on_backends(backend_test test, bool quiet) {
    for (size_t i = 0; i < TEST_BACKEND_COUNT; i++) {
        test_context("backend %s", test_backends[i]);
        if (quiet) {
            capture_begin();
        }
        test(test_backends[i]);
        if (quiet) {
            capture_end_silent();
        }
    }
    context[0] = '\0';
}

void run_on_every_backend(void **state) {
    run_on_backends(*(backend_test *)*state, false);
}

void run_quietly(void **state) {
    run_on_backends(*(backend_test *)*state, true);
}

void test_fail(const char *file, int line, const char *format, ...) {
    if (captured >= 0) {
        restore_terminal();
        close(captured);
        captured = -1;
    }
    char text[TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "%s:%d: rank %d of %d: %s\n%s%s", file, line, test_rank(),
                  test_rank_count(), text, context, context[0] ? "\n" : "");
    context[0] = '\0';
    _fail(file, line);
    abort();
}

void check_contains(const char *text, const char *part, const char *file, int line) {
    if (!text || !strstr(text, part)) {
        test_fail(file, line, "\"%s\" is not in \"%s\"", part, text ? text : "(NULL)");
    }
}

void check_status(h5reader_status status, h5reader_status expected, const char *text,
                  const char *file, int line) {
    if (status != expected) {
        test_fail(file, line, "status %d, not %d: %s", (int)status, (int)expected,
                  status == H5READER_OK ? "no error" : h5reader_error_message());
    }
    if (status != H5READER_OK && h5reader_last_status() != status) {
        test_fail(file, line, "status %d, but the last status is %d", (int)status,
                  (int)h5reader_last_status());
    }
    if (text) {
        check_contains(h5reader_error_message(), text, file, line);
    }
}

void check_between(const char *name, uint64_t value, uint64_t least, uint64_t most,
                   const char *file, int line) {
    if (value < least || value > most) {
        test_fail(file, line, "%s is %" PRIu64 ", not in [%" PRIu64 ", %" PRIu64 "]", name, value,
                  least, most);
    }
}

void check_made(const void *handle, const char *file, int line) {
    if (!handle) {
        test_fail(file, line, "NULL: %s", h5reader_error_message());
    }
}

void *test_allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size ? size : 1);
    assert_that(memory, "no memory for %zu elements of %zu bytes", count, size);
    return memory;
}

__attribute__((format(printf, 1, 0))) static h5reader *create_reader(const char *format,
                                                                     va_list arguments) {
    char options[TEXT_BYTES];
    (void)vsnprintf(options, sizeof options, format, arguments);
    h5reader *reader = test_mpi_running() ? h5reader_create_mpi(MPI_COMM_WORLD, options)
                                          : h5reader_create(options);
    assert_made(reader);
    return reader;
}

h5reader *test_reader(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    h5reader *reader = create_reader(format, arguments);
    va_end(arguments);
    return reader;
}

h5reader_file *test_open(const char *path, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    h5reader *reader = create_reader(format, arguments);
    va_end(arguments);
    h5reader_file *file = h5reader_open_file(reader, path);
    assert_made(file);
    h5reader_destroy(reader);
    return file;
}

h5reader_statistics test_statistics(const h5reader_file *file) {
    h5reader_statistics statistics = {0};
    assert_ok(h5reader_file_statistics(file, &statistics, sizeof statistics));
    return statistics;
}

h5reader_statistics test_total_statistics(h5reader_file *file) {
    h5reader_statistics total = {0};
    assert_ok(h5reader_job_statistics(file, NULL, &total, NULL, sizeof total));
    return total;
}
