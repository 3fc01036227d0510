#pragma once

#include "peephole/core/communicator.h"
