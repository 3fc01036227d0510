#pragma once

#include <string>
#include <vector>

#include "peephole/env/task.h"
#include "peephole/policy/policy.h"

namespace peephole::found {

/// A name for each of the policy's variables: the task's own for the observation's values, then
/// "action" or "action[i]", and "reward".
[[nodiscard]] std::vector<std::string> variable_names(const Task& task, const Settings& settings,
                                                      const Policy& policy);

/// The pieces that `remember` and `net.pieces` ask for, each once, with its variable's name and
/// place. Throws for a variable that is unknown, and for a lag past `net.lags`.
[[nodiscard]] std::vector<Remembered> named_pieces(const Settings& settings, const Policy& policy,
                                                   const std::vector<std::string>& names);

}  // namespace peephole::found
