/* Lets the application stop a long read, through the check that h5reader_set_stop_check gave. */
#ifndef H5READER_BASE_STOPPING_H
#define H5READER_BASE_STOPPING_H

#include "base/error.h"

/* Brackets a read on this thread. A collective read is never stopped, since one rank would leave
 * the others waiting. */
void allow_stopping(bool allowed);

/* Asks the application, if a tenth of a second has passed. Does nothing on a worker thread. */
h5reader_status check_for_stop(void);

#endif
