#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "peephole/tasks/sumo/child.h"
#include "peephole/tasks/sumo/signal_plan.h"

namespace peephole::sumo {

/// One signal of a user's network, and the lanes that lead to it.
struct Site {
  /// A lane at or before a stop line.
  struct Stretch {
    /// The stop line's number in `approaches`.
    std::size_t approach = 0;
    /// Metres from the lane's start to the stop line.
    double distance = 0;
  };
  /// A way across.
  struct Movement {
    std::size_t link = 0;
    std::size_t approach = 0;
    std::string exit;
  };

  /// `wanted` may be "" if there is only one signal. Otherwise it throws, listing them. Lanes are
  /// followed back for `reach` metres.
  static Site survey(Child& child, const std::string& source, const std::string& wanted,
                     double reach);

  std::string signal;
  std::vector<Phase> phases;
  /// The lanes that end at its stop lines.
  std::vector<std::string> approaches;
  std::vector<Movement> movements;
  std::unordered_map<std::string, Stretch> stretches;
  /// The edges of those, on which cars may wait to enter.
  std::set<std::string> edges;
  /// A circle that holds all that is within reach.
  double x = 0, y = 0, radius = 0;
};

}  // namespace peephole::sumo
