#include "random.h"

#include <stdlib.h>

/* SplitMix64: neighbouring seeds give unrelated streams. */
uint64_t random_next(test_random *random) {
    random->state += 0x9E3779B97F4A7C15U;
    uint64_t mixed = random->state;
    mixed = (mixed ^ (mixed >> 30U)) * 0xBF58476D1CE4E5B9U;
    mixed = (mixed ^ (mixed >> 27U)) * 0x94D049BB133111EBU;
    return mixed ^ (mixed >> 31U);
}

uint64_t random_below(test_random *random, uint64_t limit) {
    return limit == 0 ? 0 : random_next(random) % limit;
}

uint64_t random_between(test_random *random, uint64_t least, uint64_t most) {
    return least + random_below(random, most - least + 1);
}

bool random_one_in(test_random *random, uint64_t odds) {
    return random_below(random, odds) == 0;
}

static uint64_t number_from_environment(const char *name, uint64_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

uint64_t test_first_seed(void) {
    return number_from_environment("H5READER_TEST_FIRST_SEED", 0);
}

uint64_t test_seed_count(uint64_t usual_count) {
    return number_from_environment("H5READER_TEST_SEEDS", usual_count);
}
