/* A random selection, beside the plain list of indices that it stands for. */
#ifndef TESTS_CONFORMANCE_PICK_H
#define TESTS_CONFORMANCE_PICK_H

#include "oracle.h"

typedef struct {
    uint64_t extent; /* of the axis that it was drawn for */
    bool all;
    uint64_t count;
    uint64_t *indices;
} picked_axis;

typedef struct {
    h5reader_selection *selection;
    size_t axis_count; /* the later axes are whole */
    picked_axis axes[H5READER_MAX_AXES];
} pick;

pick pick_all(void);
pick pick_random(test_random *random, const oracle *truth);
void pick_free(pick *chosen);

/* Whether it is a valid selection of that dataset too. */
bool pick_suits(const pick *chosen, const oracle *truth);

/* The row-major numbers of the selected elements, in the order they must arrive; for free(). */
uint64_t *pick_elements(const pick *chosen, const oracle *truth, uint64_t *count);

#endif
