/* Seeded random numbers that are the same on every machine: test_random random = {seed}; */
#ifndef TESTS_SUPPORT_RANDOM_H
#define TESTS_SUPPORT_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} test_random;

uint64_t random_next(test_random *random);

/* In [0, limit); 0 if `limit` is 0. */
uint64_t random_below(test_random *random, uint64_t limit);

/* In [least, most]. */
uint64_t random_between(test_random *random, uint64_t least, uint64_t most);

bool random_one_in(test_random *random, uint64_t odds);

#define RANDOM_ITEM(random, array) \
    ((array)[random_below(random, sizeof(array) / sizeof((array)[0]))])

/* The seeds of a property test: [first, first + count). The environment's H5READER_TEST_SEEDS
 * replaces `usual_count`, and H5READER_TEST_FIRST_SEED replaces 0. */
uint64_t test_first_seed(void);
uint64_t test_seed_count(uint64_t usual_count);

#endif
