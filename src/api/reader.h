/* Readers, for the layers that come with the library. */
#ifndef H5READER_API_READER_H
#define H5READER_API_READER_H

#include <h5reader.h>

/* Collective. A reader on that communicator with the model's options, threads and cache. It does
 * not keep the model alive. */
h5reader *reader_create_like(const h5reader *model, h5reader_mpi_family family, int64_t comm);

#endif
