/* Makes a work list's requests, from items of any datasets and sources. */
#ifndef H5READER_TRANSFER_MERGING_H
#define H5READER_TRANSFER_MERGING_H

#include "transfer/work_list.h"

/* Puts the items in file order, and lets neighbours share a request. */
h5reader_status merge_into_requests(work_list *list);

/* Keeps the items' order, and gives each a request of its own. */
h5reader_status list_as_requests(work_list *list);

#endif
