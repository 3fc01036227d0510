#pragma once

#include "peephole/policy/backend.h"
