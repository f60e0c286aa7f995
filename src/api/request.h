/* One read of a batch, checked and bound to its dataset and its output. */
#ifndef H5READER_API_REQUEST_H
#define H5READER_API_REQUEST_H

#include "backends/handles.h"

/* `r` is zeroed. Release it after a failure too. With `only_products`, every part is a product. */
h5reader_status request_bind(bound_request *r, const h5reader_read *read, bool only_products);

/* Makes `view` a request for one part of `r`, as a user's backend can take it. Past the last part,
 * it asks for nothing. It needs no release. */
void request_view_part(bound_request *view, bound_request *r, size_t part);

/* Once the backend is done: checks that every element came, and fills in the repeated ones. */
h5reader_status request_complete(bound_request *r);

void request_release(bound_request *r, h5reader_status outcome);

#endif
