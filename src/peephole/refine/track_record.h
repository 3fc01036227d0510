#pragma once

#include <cstddef>
#include <deque>
#include <span>

#include "peephole/refine/trajectory_tree.h"

namespace peephole::refine {

/// What the policies of the latest episodes really earned. A model can be wrong about a policy that
/// was never played, so one that it suggests is held against the best of these.
class TrackRecord {
 public:
  struct Best {
    TabularPolicy policy;
    double mean = 0;
    double episodes = 0;
    /// Of one episode's return, under any one policy.
    double variance = 0;

    /// Whether `returns` fall short of it by no more than `allowance` and two standard errors.
    [[nodiscard]] bool matched_by(std::span<const double> returns, double allowance) const;
  };

  void add(const TabularPolicy& policy, double earned);
  /// There must have been an episode.
  [[nodiscard]] Best best() const;
  void clear() { entries_.clear(); }

 private:
  struct Entry {
    TabularPolicy policy;
    double earned;
  };

  std::deque<Entry> entries_;
};

}  // namespace peephole::refine
