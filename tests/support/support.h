/* All that tests share. Link test_support, and one of the h5reader libraries. */
#ifndef TESTS_SUPPORT_SUPPORT_H
#define TESTS_SUPPORT_SUPPORT_H

#include "checks.h"
#include "random.h"
#include "runner.h"
#include "writing.h"

#endif
