/* NumPy's .npy format. */
#ifndef CLI_NPY_H
#define CLI_NPY_H

#include <h5reader.h>
#include <stdio.h>

/* `element` holds no pointers. */
void write_npy_header(FILE *stream, const h5reader_type_info *element, const uint64_t *shape,
                      size_t axis_count);

#endif
