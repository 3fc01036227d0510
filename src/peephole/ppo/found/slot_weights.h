#pragma once

#include <span>

#include "peephole/nn/adam.h"
#include "peephole/policy/policy.h"

namespace peephole::found {

/// Gives the slots of a piece new weights in each layer that reads them: `size` times what the
/// layer would have started with.
void connect(const Remembered& piece, float size, Random& random, Policy& policy,
             nn::Adam& optimizer);

/// Clears those weights. What they made of the slots' `means` goes into the layers' biases, so
/// that the network computes what it did with the piece blanked.
void disconnect(const Remembered& piece, std::span<const float> means, Policy& policy,
                nn::Adam& optimizer);

}  // namespace peephole::found
