#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "peephole/refine/trees/dynamics.h"
#include "peephole/refine/trees/playground.h"

namespace peephole::refine::trees {

/// What followed each action in each state of a task's discrete features. It is a true model only
/// if those are Markov.
class StateCounts {
 public:
  /// Episodes go to fold 0, from which rules are learned, or to a later one, which is held out.
  static constexpr std::size_t kFolds = 9;
  using Folds = std::array<float, kFolds>;

  StateCounts(const Vocabulary& vocabulary, const Playground& playground);

  /// Plays optimistically, until `until` is spent or nothing is left to learn. Returns false if the
  /// states are too many to tabulate.
  bool explore(Playground& playground, double gamma, double until, Random& random);

  /// Whether every action was tried in every state, and always had the same outcome.
  [[nodiscard]] bool exact() const { return untried_ == 0 && !noisy_; }
  /// A row for each state. Only its discrete features stand for the state.
  [[nodiscard]] Matrix<const float> rows() const {
    return {std::span(rows_), numbers_.size(), width_};
  }
  /// From the folds with these weights, and from all where those never tried an action. One that
  /// was never tried or is forbidden ends the episode, at a loss.
  [[nodiscard]] Dynamics dynamics(const Folds& weights) const;

 private:
  struct Tried {
    Folds counts{}, rewards{};
    std::vector<std::pair<std::uint32_t, Folds>> next;
    double count = 0;
    float first_reward = 0;
    bool forbidden = false;
  };

  std::uint32_t number(Row row, std::span<const std::uint8_t> mask);
  /// Without `next`, the episode terminated.
  void add(std::size_t move, float reward, std::optional<std::uint32_t> next, std::size_t fold);
  void plan(double gamma);
  [[nodiscard]] std::uint32_t hopeful_action(std::uint32_t state,
                                             std::span<const std::uint8_t> mask) const;

  std::vector<std::size_t> features_;
  std::size_t actions_;
  std::size_t width_;
  double discount_;
  std::map<std::vector<float>, std::uint32_t> numbers_;
  std::vector<float> rows_, key_;
  /// By state, then by action.
  std::vector<Tried> moves_;
  std::map<std::uint32_t, double> starts_;
  std::size_t untried_ = 0;
  /// Whether any action has had two outcomes.
  bool noisy_ = false;
  /// The steps of the longest episode that was cut off, and of the longest and shortest of all.
  std::size_t horizon_ = 0;
  std::size_t longest_ = 0;
  std::size_t shortest_ = SIZE_MAX;
  double worst_return_ = 0;
  double largest_reward_ = 0;
  /// Of the optimistic plan: the value of what is untried, and those of the states and actions.
  double hope_ = 1;
  std::vector<double> values_;
  Table<double> action_values_;
  std::vector<double> counts_at_plan_;
};

}  // namespace peephole::refine::trees
