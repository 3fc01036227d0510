#include "peephole/log/log.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "peephole/core/error.h"

namespace peephole {

Log::Log(std::size_t actions)
    : action_count_(actions),
      frame_{.columns = {{"state", Series::Type::kInteger},
                         {"action", Series::Type::kInteger},
                         {"reward", Series::Type::kReal}}} {}

void Log::add(std::uint32_t state, std::uint32_t action, double reward) {
  if (action >= action_count_) fail("action {} in a log of {} actions", action, action_count_);
  if (!std::isfinite(reward)) fail("the reward is {}", reward);
  frame_.columns[kState].integers.push_back(state);
  frame_.columns[kAction].integers.push_back(action);
  frame_.columns[kReward].reals.push_back(reward);
  least_reward_ = std::min(least_reward_, reward);
  greatest_reward_ = std::max(greatest_reward_, reward);
}

void Log::end(std::uint32_t state, bool terminated) {
  const std::size_t first = episodes_.empty() ? 0 : episodes_.back().last() + 1;
  if (rows() == first) fail("an episode needs at least one step");
  episodes_.push_back({first, rows() - first, terminated});
  longest_life_ = std::max(longest_life_, terminated ? static_cast<double>(rows() - first)
                                                     : std::numeric_limits<double>::infinity());
  add(state, 0, 0);
}

}  // namespace peephole
