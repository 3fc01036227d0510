#pragma once

#include <cstdint>
#include <memory>

#include "peephole/core/random.h"
#include "peephole/refine/config.h"
#include "peephole/refine/trajectory_tree.h"

namespace peephole::refine {

enum class Outlook : std::uint8_t {
  /// What has seldom been tried is supposed to be good, which makes the agent explore.
  kOptimistic,
  kPlain
};

struct Plan {
  TabularPolicy policy;
  double value = 0;
};

/// The best policy under another view, against the best under the present one.
struct Comparison {
  TabularPolicy policy;
  /// In discounted return from the start.
  double gain = 0;
  /// What ranks proposals, and the least that one needs.
  double score = 0;
  double bar = 0;
};

/// Values policies from a log alone, which must outlive it.
class Evaluator {
 public:
  Evaluator() = default;
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  virtual ~Evaluator() = default;

  /// The best policy found on all of the log so far. `last` may lack the newest observations.
  [[nodiscard]] virtual Plan plan(const View& view, const TabularPolicy& last, Outlook outlook,
                                  Random& random) = 0;
  /// `plan` is the latest that was made, for `present` and with the same outlook. Several threads
  /// may call this at once.
  [[nodiscard]] virtual Comparison compare(const View& present, const Plan& plan, const View& other,
                                           Outlook outlook, Random& random) const = 0;
};

/// Deterministic policies in a tabular model that is finer than the observations.
[[nodiscard]] std::unique_ptr<Evaluator> model_evaluator(const Log& log, const Config& config);
/// The paper's: stochastic policies on the trajectory tree, scored by KL divergence and bootstrap.
[[nodiscard]] std::unique_ptr<Evaluator> tree_evaluator(const Log& log, const Config& config);

/// The one that `config` names.
[[nodiscard]] std::unique_ptr<Evaluator> make_evaluator(const Log& log, const Config& config);

/// For each observation of `to`, the row of `policy` for an observation of `from` that overlaps it.
[[nodiscard]] TabularPolicy carried_over(const TabularPolicy& policy, const View& from,
                                         const View& to);

}  // namespace peephole::refine
