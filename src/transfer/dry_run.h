#include "transfer/executor.h"
