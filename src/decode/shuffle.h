#include "codec/shuffle.h"
