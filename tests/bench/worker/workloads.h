/* Each prints one line of JSON for each reader. */
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

#include "common.h"

/* False if `with->workload` is not one of theirs. */
bool run_one_process(const settings *with);
bool run_boxes(const settings *with);
bool run_many_ranks(const settings *with);
bool run_many_objects(const settings *with);
bool run_programs(const settings *with);
bool run_started(const settings *with);

void run_barcodes(const settings *with);
void run_circuit(const settings *with);
void run_steps(const settings *with);

#endif
