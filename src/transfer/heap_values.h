/* Variable-length strings and sequences: a resolver_opener for ROUTE_HEAP. */
#ifndef H5READER_TRANSFER_HEAP_VALUES_H
#define H5READER_TRANSFER_HEAP_VALUES_H

#include "transfer/work_list.h"

h5reader_status resolve_heap_values(const transfer *t, work_list *list, resolver **opened);

#endif
