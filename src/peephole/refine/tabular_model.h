#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "peephole/log/view.h"

namespace peephole::refine {

/// Counts of what followed each action in each of the model's own states, which are finer than
/// what a policy sees. It takes those to be Markov, so its values are only as good as they are.
class TabularModel {
 public:
  enum class Grain : std::uint8_t {
    /// The log's states, and the label on a row where a view has them.
    kFeatures,
    /// The last different observation, and the present one.
    kHistory
  };
  struct Outcomes {
    double count = 0;
    double rewards = 0;
    /// States with their counts. What is missing from `count` ended an episode.
    std::vector<std::pair<std::uint32_t, double>> next;
  };

  static constexpr std::size_t kMaxStates = 10'000;

  TabularModel(Grain grain, std::size_t actions) : grain_(grain), actions_(actions) {}

  /// Counts the episodes that it has not seen yet. Its states tell apart all that either view does.
  void take(const Log& log, const View& first, const View& second);

  [[nodiscard]] std::size_t states() const { return rows_.size(); }
  [[nodiscard]] std::size_t actions() const { return actions_; }
  [[nodiscard]] const Outcomes& outcomes(std::size_t state, std::size_t action) const {
    return outcomes_[(state * actions_) + action];
  }
  /// Where episodes began.
  [[nodiscard]] const Outcomes& starts() const { return starts_; }
  /// A row of the log for each state.
  [[nodiscard]] std::span<const std::size_t> rows() const { return rows_; }

 private:
  std::uint32_t state_of(std::uint64_t key, std::size_t row);

  Grain grain_;
  std::size_t actions_;
  std::size_t episodes_ = 0;
  std::unordered_map<std::uint64_t, std::uint32_t> numbers_;
  std::vector<std::size_t> rows_;
  std::vector<Outcomes> outcomes_;
  Outcomes starts_;
};

}  // namespace peephole::refine
