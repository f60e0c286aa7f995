/* Text files that rank 0 reads for all ranks. */
#ifndef H5READER_CIRCUIT_TEXT_H
#define H5READER_CIRCUIT_TEXT_H

#include "sonata/call.h"

/* Collective. The file's text without a byte order mark, for free() even after a failure. */
h5reader_status circuit_read_text(sonata_call *call, const char *path, char **text);

#endif
