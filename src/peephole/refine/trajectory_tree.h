#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "peephole/core/matrix.h"
#include "peephole/log/view.h"

namespace peephole::refine {

/// The probability of each action, in a row for each observation.
using TabularPolicy = Table<double>;

[[nodiscard]] TabularPolicy uniform_policy(std::size_t observations, std::size_t actions);

/// Multiplies each probability by exp(step x (value - the best) / the range of the values in its
/// row).
[[nodiscard]] TabularPolicy tilted(TabularPolicy policy, const Table<double>& values, double step);

struct TreeOptions {
  double gamma = 0.99;
  /// The paper's C: visits to an unseen outcome, added to every action.
  double pseudo_count = 1;
  /// An unseen outcome is worth its Q average plus this times sqrt(log n(o) / n(o, a)).
  double bonus = 0;
};

/// Episodes merged by common prefix, so that a policy can be valued without assuming that
/// observations are Markov. Below the depth that episodes share, values rest on Q averages. An
/// episode that was cut off counts as ended.
class TrajectoryTree {
 public:
  /// `log` must outlive the tree.
  TrajectoryTree(const Log& log, const View& view, const TreeOptions& options);

  /// Counts each episode this many times, as a bootstrap sample does.
  void reweight(std::span<const std::uint32_t> weights);

  /// OPTE: the expectation of the paper's rollouts, in one pass from the leaves to the root.
  [[nodiscard]] double value(const TabularPolicy& policy);
  /// OPTO: improves `policy` by exponentiated gradient steps, and returns its value.
  double optimize(TabularPolicy& policy, std::size_t rounds = 25);

  /// The distinct histories at which an action was taken.
  [[nodiscard]] std::size_t nodes() const;
  [[nodiscard]] double visits(std::size_t observation) const;

 private:
  /// An action at a node. The arcs of one node have the same parent and observation.
  struct Arc {
    /// 0, which is no real arc, before an episode's first step.
    std::uint32_t parent = 0;
    std::uint32_t observation = 0;
    /// observation x actions + action.
    std::uint32_t pair = 0;
    /// The node's first arc.
    std::uint32_t node = 0;
    float count = 0;
    float node_count = 0;
    double rewards = 0;
  };

  void set_leaves(const Table<double>& return_sums);
  /// g / d of each observation and action, for the policy that was valued last.
  [[nodiscard]] Table<double> mean_action_values(const TabularPolicy& policy);

  const Log* log_;
  TreeOptions options_;
  /// A parent comes before its children.
  std::vector<Arc> arcs_;
  std::vector<std::uint32_t> arc_of_row_;
  Table<double> counts_;
  Table<double> leaves_;
  /// For each arc, its Q less its leaf value.
  std::vector<double> leads_;
  std::vector<double> scratch_;
};

}  // namespace peephole::refine
