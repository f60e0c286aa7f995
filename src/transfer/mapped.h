/* The resolver of virtual and joined datasets. */
#ifndef H5READER_TRANSFER_MAPPED_H
#define H5READER_TRANSFER_MAPPED_H

#include "transfer/work_list.h"

h5reader_status resolve_mapped(const transfer *t, work_list *list, resolver **opened);

#endif
