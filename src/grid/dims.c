/* A table gives the least cost of spreading each divisor over each tail of the axes. A walk along
 * its optimal paths then visits only the ties, however many factorings there are. */
#include "grid/dims.h"

#include <h5reader/grid.h>
#include <h5reader/layer.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(int) == 4, "the bounds below are those of a 32-bit int");

enum {
    MAX_DIVISORS = 1600, /* of 2095133040 */
    /* An int has at most 30 prime factors, so all but the 30 lightest free axes get 1. One more
     * stands for those in the spread. */
    MAX_FREE_AXES = 31,
    MAX_SEARCH_AXES = 2 * MAX_FREE_AXES
};

static const double tolerance = 1e-12;

/* An axis this much heavier than another gets 1 anyway. The cap keeps sums finite. */
static const double greatest_ratio = 1e30;

typedef struct {
    int axis;
    double weight;
    int room; /* a preset axis takes a divisor of this; 0 for a free one */
} search_axis;

typedef struct {
    /* Preset axes, then free ones from the heaviest, whose factors therefore never decrease. */
    search_axis axes[MAX_SEARCH_AXES];
    int axis_count, first_free;
    int free_processes;

    /* Indexed by exponents in mixed radix, so that the index of a / b is a's less b's. */
    int divisors[MAX_DIVISORS];
    int divisor_count;

    int trial[MAX_SEARCH_AXES], best[MAX_SEARCH_AXES];
    bool found;
    double least[MAX_SEARCH_AXES + 1][MAX_DIVISORS];
} dims_search;

static double given_weight(const dims_problem *problem, int axis) {
    return problem->weights ? problem->weights[axis] : 1;
}

static int factor_so_far(const dims_problem *problem, int axis) {
    return problem->so_far ? problem->so_far[axis] : 1;
}

static int room_left(const dims_problem *problem, int axis) {
    return problem->presets[axis] / factor_so_far(problem, axis);
}

/* Keeps the lightest axes, heaviest first; of equal ones, the higher axis first. */
static void insert_free_axis(dims_search *search, int axis, double weight) {
    search_axis *axes = search->axes + search->first_free;
    int count = search->axis_count - search->first_free;
    int at = 0;
    while (at < count && axes[at].weight > weight * (1 + tolerance)) {
        at++;
    }
    if (at < count && axes[at].weight >= weight * (1 - tolerance)) {
        weight = axes[at].weight;
    }
    if (count < MAX_FREE_AXES) {
        memmove(axes + at + 1, axes + at, (size_t)(count - at) * sizeof *axes);
        axes[at] = (search_axis){axis, weight, 0};
        search->axis_count++;
    } else if (at > 0) {
        memmove(axes, axes + 1, (size_t)(at - 1) * sizeof *axes);
        axes[at - 1] = (search_axis){axis, weight, 0};
    }
}

static double level_weight(const dims_problem *problem, int axis, double lightest) {
    double ratio = given_weight(problem, axis) / lightest;
    return (ratio < greatest_ratio ? ratio : greatest_ratio) * factor_so_far(problem, axis);
}

static void choose_axes(dims_search *search, const dims_problem *problem) {
    double lightest = INFINITY;
    for (int axis = 0; axis < problem->ndims; axis++) {
        if (room_left(problem, axis) != 1 && given_weight(problem, axis) < lightest) {
            lightest = given_weight(problem, axis);
        }
    }
    search->axis_count = 0;
    for (int axis = 0; axis < problem->ndims; axis++) {
        if (room_left(problem, axis) > 1) {
            search->axes[search->axis_count++] = (search_axis){
                axis, level_weight(problem, axis, lightest), room_left(problem, axis)};
        }
    }
    search->first_free = search->axis_count;
    for (int axis = 0; axis < problem->ndims; axis++) {
        if (problem->presets[axis] == 0) {
            insert_free_axis(search, axis, level_weight(problem, axis, lightest));
        }
    }
}

static void list_divisors(dims_search *search, int number) {
    search->divisors[0] = 1;
    search->divisor_count = 1;
    for (int prime = 2; number > 1; prime++) {
        if (prime > number / prime) {
            prime = number;
        }
        int stride = search->divisor_count;
        for (; number % prime == 0; number /= prime) {
            for (int i = 0; i < stride; i++, search->divisor_count++) {
                search->divisors[search->divisor_count] =
                    search->divisors[search->divisor_count - stride] * prime;
            }
        }
        if (number == 1) {
            break;
        }
    }
}

/* The least cost of the axes from `at` on, if that one takes the divisor `part` of `whole`. */
static double cost_with(const dims_search *search, int at, int whole, int part) {
    const search_axis *axis = &search->axes[at];
    int factor = search->divisors[part];
    if (axis->room && axis->room % factor != 0) {
        return INFINITY;
    }
    return axis->weight * factor + search->least[at + 1][whole - part];
}

static void fill_costs(dims_search *search, int whole) {
    int parts[MAX_DIVISORS];
    int part_count = 0;
    for (int part = 0; part <= whole; part++) {
        if (search->divisors[whole] % search->divisors[part] == 0) {
            parts[part_count++] = part;
        }
    }
    bool fits_free_axes = search->free_processes % search->divisors[whole] == 0;
    search->least[search->axis_count][whole] = whole == 0 ? 0 : INFINITY;
    for (int at = search->axis_count - 1; at >= 0; at--) {
        double least = INFINITY;
        for (int i = 0; i < part_count && (fits_free_axes || at < search->first_free); i++) {
            double cost = cost_with(search, at, whole, parts[i]);
            least = cost < least ? cost : least;
        }
        search->least[at][whole] = least;
    }
}

typedef struct {
    int smallest, largest;
} factor_span;

static factor_span free_span(const dims_search *search, const int *factors) {
    factor_span span = {INT_MAX, 1};
    for (int i = search->first_free; i < search->axis_count; i++) {
        span.smallest = factors[i] < span.smallest ? factors[i] : span.smallest;
        span.largest = factors[i] > span.largest ? factors[i] : span.largest;
    }
    return span;
}

static bool trial_wins_tie(const dims_search *search) {
    factor_span trial = free_span(search, search->trial);
    factor_span best = free_span(search, search->best);
    if (trial.largest - trial.smallest != best.largest - best.smallest) {
        return trial.largest - trial.smallest < best.largest - best.smallest;
    }
    if (trial.largest != best.largest) {
        return trial.largest < best.largest;
    }
    int lowest_axis = INT_MAX;
    bool wins = false;
    for (int at = 0; at < search->axis_count; at++) {
        if (search->trial[at] != search->best[at] && search->axes[at].axis < lowest_axis) {
            lowest_axis = search->axes[at].axis;
            wins = search->trial[at] > search->best[at];
        }
    }
    return wins;
}

/* The tolerance applies to the cost that remains, so that a heavy axis cannot hide the differences
 * among much lighter ones. */
static void visit_ties(dims_search *search, int at, int whole) {
    if (at == search->axis_count) {
        if (!search->found || trial_wins_tie(search)) {
            memcpy(search->best, search->trial, sizeof search->best);
            search->found = true;
        }
        return;
    }
    int smallest = at > search->first_free ? search->trial[at - 1] : 1;
    double bound = search->least[at][whole] * (1 + tolerance);
    for (int part = 0; part <= whole; part++) {
        int factor = search->divisors[part];
        if (factor >= smallest && search->divisors[whole] % factor == 0 &&
            cost_with(search, at, whole, part) <= bound) {
            search->trial[at] = factor;
            visit_ties(search, at + 1, whole - part);
        }
    }
}

h5reader_status dims_factor(const dims_problem *problem, int count, int *factors) {
    dims_search *search = calloc(1, sizeof *search);
    if (!search) {
        return h5reader_fail(H5READER_ERROR_MEMORY, "no memory to factor %d processes", count);
    }
    search->free_processes = problem->free_processes;
    choose_axes(search, problem);
    list_divisors(search, count);
    for (int whole = 0; whole < search->divisor_count; whole++) {
        fill_costs(search, whole);
    }
    visit_ties(search, 0, search->divisor_count - 1);

    for (int axis = 0; axis < problem->ndims; axis++) {
        factors[axis] = 1;
    }
    for (int at = 0; at < search->axis_count; at++) {
        factors[search->axes[at].axis] = search->best[at];
    }
    free(search);
    return H5READER_OK;
}

static h5reader_status check_axis(int axis, const double *weights, const int *presets) {
    if (weights && !(isfinite(weights[axis]) && weights[axis] > 0)) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT,
                             "weights[%d] is %g; a weight must be positive and finite", axis,
                             weights[axis]);
    }
    if (presets[axis] < 0) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT,
                             "dims[%d] is %d; it must be positive, or 0 to have it chosen", axis,
                             presets[axis]);
    }
    return H5READER_OK;
}

h5reader_status dims_pose(int processes, int ndims, const double *weights, const int *presets,
                          dims_problem *problem) {
    *problem = (dims_problem){ndims, weights, presets, processes, NULL};
    if (processes < 1) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "a grid needs at least 1 process, not %d",
                             processes);
    }
    if (ndims < 1) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "a grid needs at least 1 axis, not %d",
                             ndims);
    }
    if (!presets) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "dims is NULL");
    }
    bool any_free = false;
    for (int axis = 0; axis < ndims; axis++) {
        h5reader_status status = check_axis(axis, weights, presets);
        if (status != H5READER_OK) {
            return status;
        }
        if (presets[axis] == 0) {
            any_free = true;
        } else if (problem->free_processes % presets[axis] == 0) {
            problem->free_processes /= presets[axis];
        } else {
            return h5reader_fail(H5READER_ERROR_ARGUMENT,
                                 "the preset dims do not divide %d processes: dims[%d] is %d",
                                 processes, axis, presets[axis]);
        }
    }
    if (!any_free && problem->free_processes != 1) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT,
                             "all dims are preset, and their product is %d, not %d processes",
                             processes / problem->free_processes, processes);
    }
    return H5READER_OK;
}

h5reader_status h5reader_dims_create_weighted(int processes, int ndims, const double *weights,
                                              int *dims) {
    dims_problem problem;
    h5reader_status status = dims_pose(processes, ndims, weights, dims, &problem);
    return status == H5READER_OK ? dims_factor(&problem, processes, dims) : status;
}
