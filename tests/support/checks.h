/* Readers for tests, and assertions that print the library's message. */
#ifndef TESTS_SUPPORT_CHECKS_H
#define TESTS_SUPPORT_CHECKS_H

#include "runner.h"

#include <h5reader.h>

/* serial, aggregating, collective, phdf5 and auto. Where one cannot be used, it falls back. */
enum { TEST_BACKEND_COUNT = 5 };
extern const char *const test_backends[TEST_BACKEND_COUNT];

/* A CMocka table entry for `void test(const char *backend)`. The quiet one also asserts that
 * nothing reaches the terminal, so that test must use only the assertions of this file. */
typedef void (*backend_test)(const char *backend);
#define on_every_backend(test)                                     \
    {                                                              \
#test, run_on_every_backend, NULL, NULL, &(backend_test) { \
            test                                                   \
        }                                                          \
    }
#define quietly_on_every_backend(test)                    \
    {                                                     \
#test, run_quietly, NULL, NULL, &(backend_test) { \
            test                                          \
        }                                                 \
    }
void run_on_every_backend(void **state);
void run_quietly(void **state);

/* Collective. A reader with these options, over all ranks if MPI is running. Never NULL. */
h5reader *test_reader(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Collective. The file through a reader of its own, which goes when the file closes. Never NULL. */
h5reader_file *test_open(const char *path, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* This rank's statistics and, collectively, their sum over the ranks. */
h5reader_statistics test_statistics(const h5reader_file *file);
h5reader_statistics test_total_statistics(h5reader_file *file);

/* Text that each later failure of this test prints too, such as a seed and a backend. */
void test_context(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define assert_ok(status) check_status(status, H5READER_OK, NULL, __FILE__, __LINE__)
#define assert_made(handle) check_made(handle, __FILE__, __LINE__)

/* A call, or a constructor, fails with this status and a message that contains `text`. */
#define assert_fails(status, expected, text) \
    check_status(status, expected, text, __FILE__, __LINE__)
#define assert_refused(handle, expected, text)                                              \
    check_status((handle) ? H5READER_OK : h5reader_last_status(), expected, text, __FILE__, \
                 __LINE__)

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
#define assert_message_has(part) assert_contains(h5reader_error_message(), part)

/* Unlike CMocka's own assertions, tells the static analyser that a failure does not return. */
#define assert_that(condition, ...) \
    ((condition) ? (void)0 : test_fail(__FILE__, __LINE__, __VA_ARGS__))

#define assert_between(value, least, most) \
    check_between(#value, value, least, most, __FILE__, __LINE__)

/* Zeroed memory for free(); never NULL, even for no elements. */
void *test_allocate(size_t count, size_t size) __attribute__((returns_nonnull));

/* Collects what this process writes to its standard output and error; free() the text. Between the
 * two calls, use only the assertions of this file: those of CMocka would go unseen. */
void capture_begin(void);
char *capture_end(void);

/* Ends a capture, and asserts that it is empty. */
void capture_end_silent(void);

_Noreturn void test_fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void check_status(h5reader_status status, h5reader_status expected, const char *text,
                  const char *file, int line);
void check_between(const char *name, uint64_t value, uint64_t least, uint64_t most,
                   const char *file, int line);
void check_made(const void *handle, const char *file, int line);
void check_contains(const char *text, const char *part, const char *file, int line);

#endif
