#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "peephole/policy/policy.h"
#include "peephole/ppo/magnitudes.h"
#include "peephole/ppo/notices.h"
#include "peephole/ppo/rollout.h"

namespace peephole {

/// Keeps outliers among the Box observations out of a policy's running statistics, where one
/// would flatten all other values for good. The network still sees them, at the Normalizer's clip.
///
/// An outlier is both rare and far beyond the usual distance from a rollout's median. Values at
/// the median say nothing of that distance, so a cue that is mostly 0 is measured against other
/// cues. A range that grows is followed as soon as the new values are not rare. Its weakness is a
/// real value that is rare and a thousand times the others: the network sees only its sign.
class ObservationScreen {
 public:
  /// `policy` must outlive it.
  explicit ObservationScreen(Policy& policy);

  /// Finds the rollout's outliers.
  void inspect(const Rollout& rollout, const Communicator& communicator, Notices& notices);
  /// Whether the values inspected last are clipped, or too small to matter, if taken as they are.
  [[nodiscard]] bool needs_statistics(const Communicator& communicator, Notices& notices) const;
  /// Counts the rollout inspected last into the policy's statistics.
  void count(const Rollout& rollout, const Communicator& communicator);

  void save(TensorFile& file) const;
  void restore(const TensorFile& file);

 private:
  struct Column {
    /// Among the values that are not pixels.
    std::size_t place;
    const Part* part;
    std::size_t element;
    float median = 0;
    Fence fence;
  };

  static std::vector<Column> real_columns(const Policy& policy);
  void find_medians(const Rollout& rollout);
  /// The order of a column's largest distance, but for this share of the steps.
  [[nodiscard]] int reach(std::size_t column, double share) const;

  Policy* policy_;
  /// None unless the policy's spec asks for robust inputs.
  std::vector<Column> columns_;
  Magnitudes distances_;
  std::vector<std::size_t> valid_rows_;
  Table<float> cleaned_;
};

}  // namespace peephole
