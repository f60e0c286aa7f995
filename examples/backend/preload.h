/* A backend that reads a small file whole, in one request, and serves selections from memory. That
 * suits many small reads on a file system where each request is slow. */
#ifndef PRELOAD_H
#define PRELOAD_H

#include <h5reader.h>

/* Registers it as "preload". A file of more than `limit_bytes` is passed on to "aggregating". */
h5reader_status preload_register(size_t limit_bytes);

#endif
