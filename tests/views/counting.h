/* Counts a reader's collective calls. A test that includes this links h5reader_internal. */
#ifndef TESTS_VIEWS_COUNTING_H
#define TESTS_VIEWS_COUNTING_H

#include "backends/reader_handle.h"
#include "checks.h"

/* Runs the statement, and asserts how many collective calls it made. */
#define assert_collective_calls(reader, expected, ...)                              \
    do {                                                                            \
        uint64_t calls = group_call_count((reader)->group);                         \
        __VA_ARGS__;                                                                \
        calls = group_call_count((reader)->group) - calls;                          \
        check_between(#__VA_ARGS__, calls, expected, expected, __FILE__, __LINE__); \
    } while (0)

#endif
