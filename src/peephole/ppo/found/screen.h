#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "peephole/ppo/found/candidate.h"
#include "peephole/ppo/found/signals.h"

namespace peephole::found {

/// Sums every piece of every variable against the Signals, and names those that stand out. Among
/// a million pieces some always do, so it decides nothing: Trials test them on later rollouts.
///
/// All the lags and traces of a block of variables are one matrix product for each stretch of an
/// environment's steps. The spread of those products gives the sums' standard errors.
class Screen {
 public:
  /// Both must outlive it.
  Screen(const Policy& policy, const Histories& histories, std::size_t directions);
  ~Screen();

  /// Adds the rollout that the histories have begun. The earlier ones count `decay` times as much
  /// as before.
  void add(const Rollout& rollout, const Signals& signals, float decay, std::size_t threads);
  /// For each variable its best piece that the policy lacks, if that stands out. The best first.
  [[nodiscard]] std::vector<Candidate> nominate(std::size_t most) const;
  /// About how many multiplications and additions `add` takes for a step of the rollout that the
  /// histories have begun.
  [[nodiscard]] double cost() const;

  void forget(std::size_t variable);
  void forget_all();

  void save(TensorFile& file) const;
  void restore(const TensorFile& file);

 private:
  struct Block;
  class Worker;

  [[nodiscard]] std::size_t columns() const { return Signals::kPolicyForms * directions_; }
  void score(Block& block) const;
  /// The test that starts at this row of a block's sums.
  [[nodiscard]] Candidate candidate_at(std::size_t variable, std::size_t row) const;
  [[nodiscard]] std::size_t rows_at(std::size_t row) const;
  [[nodiscard]] bool offered(const Candidate& candidate) const;

  const Slots* slots_;
  const Histories* histories_;
  std::size_t directions_;
  std::vector<Block> blocks_;
  std::vector<std::unique_ptr<Worker>> workers_;
  /// The sum of the stretches' weights, and of their squares.
  std::array<double, 2> stretches_{};
  /// The longest delay that any step has had.
  std::uint64_t reach_ = 0;
};

}  // namespace peephole::found
