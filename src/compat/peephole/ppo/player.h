#pragma once

#include "peephole/ppo/env_runner.h"
