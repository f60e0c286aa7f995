/* Makes a work list's requests, from items of any datasets and sources. */
#ifndef H5READER_TRANSFER_MERGING_H
#define H5READER_TRANSFER_MERGING_H

#include "transfer/work_list.h"

/* Puts the items in file order, and lets neighbours share a request. In a list that `keeps_order`,
 * each item has a request of its own. */
h5reader_status make_requests(work_list *list);

#endif
