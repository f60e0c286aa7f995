/* Finds the nodes that satisfy rules, in one pass over the columns that the rules name. */
#ifndef H5READER_CIRCUIT_SCAN_H
#define H5READER_CIRCUIT_SCAN_H

#include "circuit/pattern.h"
#include "sonata/schema.h"

typedef enum {
    RULE_ONE_OF,
    RULE_REGEX,
    RULE_ABOVE,
    RULE_AT_LEAST,
    RULE_BELOW,
    RULE_AT_MOST,
    RULE_NOT_ITS_ROW
} circuit_test;

/* A node is found if it satisfies all the rules of any basic set. */
typedef struct {
    const sonata_column *column; /* NULL: the node's id */
    circuit_test test;
    bool ends_set;
    size_t count;         /* of the texts or the numbers, which ascend */
    const char **texts;   /* one of these three is set */
    long double *numbers; /* which hold any 64-bit integer exactly */
    circuit_pattern *pattern;
} circuit_rule;

int circuit_compare_numbers(const void *left, const void *right);

/* Collective. Appends the ranges of those nodes to `found`, on all ranks. */
h5reader_status circuit_scan(sonata_call *call, h5reader_population *nodes,
                             const circuit_rule *rules, size_t rule_count, buffer *found);

#endif
