#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "peephole/policy/distribution.h"
#include "peephole/policy/policy.h"
#include "peephole/ppo/rollout.h"

namespace peephole::found {

/// How far the policy's actions move when an input is blanked: the total variation distance, over
/// some steps.
struct Effect {
  double steps = 0;
  /// How many episodes ended in those steps.
  double episodes = 0;
  double squares = 0;
  double largest = 0;
  /// The squares of the critic's changes, and of the returns' deviations from their mean.
  double value_squares = 0;
  double return_squares = 0;

  void add(const Effect& other);
  /// The root mean square.
  [[nodiscard]] double typical() const;
};

/// Measures Effects by replaying a few hundred steps of a rollout. It cannot see what the cell
/// carries for longer than those, or than a rollout.
class Influence {
 public:
  /// `policy` must outlive it.
  Influence(const Policy& policy, const Rollout& rollout);

  /// Draws the steps, and replays them with nothing blanked.
  void choose(const Rollout& rollout, Random& random);
  [[nodiscard]] Effect of(const Rollout& rollout, std::vector<AblatedFeature> blanked);

 private:
  /// Calls `visit(first_row, outputs, sequences)` for each sequence of the chosen environments in
  /// turn.
  template <typename Visit>
  void replay(const Rollout& rollout, const Visit& visit);

  const Policy* policy_;
  std::unique_ptr<Backend> network_;
  /// For each chosen environment, the first of its `parts_` sequences.
  std::vector<std::size_t> firsts_;
  std::size_t parts_;
  Minibatch batch_;
  /// Where each replay starts. A sequence's own state would still hold what is blanked.
  Buffer<float> mean_state_;
  Table<float> state_;
  /// With nothing blanked.
  Table<float> parameters_;
  Buffer<float> values_;
  std::unique_ptr<Distribution> whole_, blanked_;
};

}  // namespace peephole::found
