/* Points and unions, as the clients of one transfer. Each part has an output of its own, which is
 * its stretch of the caller's buffer. */
#ifndef H5READER_TRANSFER_PARTS_H
#define H5READER_TRANSFER_PARTS_H

#include "decode/output.h"
#include "transfer/transfer.h"

/* Zero-initialised, it has none. No part is empty. */
typedef struct {
    size_t count;
    buffer selections; /* of h5reader_selection * */
    output *outputs;
    footprint *footprints;
    sink **sinks;
} part_list;

/* Splits a selection that has been checked against the dataset. A list of points becomes one flat
 * part or, with `only_products`, a part for each point. Free the list after a failure too. */
h5reader_status parts_create(part_list *parts, const geometry *g, const h5reader_selection *whole,
                             bool only_products);

/* Gives each part its stretch of the whole selection's output. */
h5reader_status parts_open_outputs(part_list *parts, const output *whole);

static inline h5reader_selection **part_selections(const part_list *parts) {
    return parts->selections.data;
}

static inline local_read read_of_parts(const part_list *parts, stored_dataset *d) {
    return (local_read){.transfer = {.dataset = d,
                                     .window = {0, d->geometry.unit_count},
                                     .footprints = parts->footprints,
                                     .sinks = parts->sinks,
                                     .client_count = parts->count},
                        .selections = (const h5reader_selection *const *)part_selections(parts)};
}

void parts_free(part_list *parts);

#endif
