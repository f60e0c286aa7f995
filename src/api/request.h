/* One read of a batch, checked and bound to its dataset and its output. */
#ifndef H5READER_API_REQUEST_H
#define H5READER_API_REQUEST_H

#include "backends/batch.h"

/* `r` is zeroed. Release it after a failure too. With `only_products`, every part is a product. */
h5reader_status request_bind(bound_request *r, const h5reader_read *read, bool only_products);

/* Reads a batch with a user's backend. That knows only products, so it gets each part of a request
 * as a request. `part_counts` is room for a number a request. */
h5reader_status read_part_by_part(read_batch *b, uint64_t *part_counts);

/* Once the backend is done: checks that every element came, and fills in the repeated ones. */
h5reader_status request_complete(bound_request *r);

void request_release(bound_request *r, h5reader_status outcome);

#endif
