#pragma once

#include "peephole/policy/old_config.h"
