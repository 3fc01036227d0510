#pragma once
#include <cstdlib>
#define KNOB(name, initial) ([] { static const double v = std::getenv(name) ? std::atof(std::getenv(name)) : (initial); return v; }())
