#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "peephole/core/random.h"
#include "peephole/env/stepper.h"
#include "peephole/refine/refine.h"
#include "peephole/refine/teacher.h"
#include "peephole/refine/trees/tree.h"

namespace peephole::refine::trees {

struct Episode {
  std::size_t width = 0;
  /// A row for each step, and one for where it stopped unless it terminated.
  std::vector<float> values;
  /// As chosen, even where a mask forbade it.
  std::vector<std::uint32_t> actions;
  std::vector<float> rewards;
  /// The return, as the task reports it.
  double total = 0;
  bool terminated = false;
  /// Whether a mask forbade any of its actions.
  bool forbidden = false;

  [[nodiscard]] std::size_t steps() const { return actions.size(); }
  [[nodiscard]] Row row(std::size_t step) const { return Row(values).subspan(step * width, width); }
};

/// One environment of a task, played an episode at a time within a budget.
class Playground {
 public:
  using Choose = std::function<std::uint32_t(Row, const Teacher::Step&)>;

  /// What a search may use. Either may be 0, for no limit of that kind.
  struct Budget {
    std::size_t episodes = 0;
    double steps = 0;
  };

  struct Options {
    /// Without one, it plays the episode that the task has begun by itself, which spares a reset.
    std::optional<std::uint64_t> seed;
    /// It is cut off once it is this long and has earned less than `bar`.
    std::size_t patience = std::numeric_limits<std::size_t>::max();
    double bar = std::numeric_limits<double>::infinity();
    /// If not, it spends no budget and changes nothing that a search reads.
    bool counted = true;
  };

  Playground(std::unique_ptr<Env> env, std::size_t max_steps, Observer observer);

  /// From now on, rows hold these signals. At first they hold the observation.
  void watch(std::span<const Signal> signals);
  void set_budget(Budget budget) { budget_ = budget; }

  /// Where a mask forbids the chosen action, a random legal one is taken.
  Episode play(const Choose& choose, const Options& options);
  Episode play(const Tree& tree, const Options& options);

  /// The share of the budget that is gone.
  [[nodiscard]] double spent() const { return spent_; }
  /// The share that one episode of this length takes.
  [[nodiscard]] double cost(double steps) const;
  /// Whether an episode may begin in work that is to end when `until` is spent.
  [[nodiscard]] bool has_time(double until) const {
    return spent_ < until && (budget_.episodes == 0 || returns_.size() < budget_.episodes);
  }

  [[nodiscard]] const Env& env() const { return stepper_.env(); }
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] const std::vector<double>& returns() const { return returns_; }
  [[nodiscard]] std::size_t steps() const { return steps_; }
  /// The greatest reward so far, less the least.
  [[nodiscard]] double reward_range() const { return std::max(0.0F, greatest_ - least_); }
  /// Whether the same actions have so far always led to the same episode, whatever the seed.
  [[nodiscard]] bool deterministic() const { return deterministic_; }
  /// Whether they have under the same seed. A Trial says when they did not.
  [[nodiscard]] bool repeatable() const { return repeatable_; }
  void saw_seed_fail() { repeatable_ = false; }

 private:
  void count(const Episode& episode);

  Stepper stepper_;
  std::size_t max_steps_;
  Observer observer_;
  History history_;
  std::size_t width_ = 0;
  /// Draws the legal actions.
  Random random_;
  Budget budget_;
  double spent_ = 0;
  std::size_t steps_ = 0;
  std::vector<double> returns_;
  float least_ = std::numeric_limits<float>::infinity();
  float greatest_ = -least_;
  bool deterministic_ = true;
  bool repeatable_ = true;
  /// By the hash of an episode up to an action, the hash of what followed.
  std::unordered_map<std::uint64_t, std::uint64_t> sequels_;
};

/// An even sample of the rows that it is shown, within a fixed size.
class RowSample {
 public:
  explicit RowSample(std::size_t width, std::size_t max_rows = 20'000);

  /// Returns the row's place, if it was taken.
  std::optional<std::size_t> add(Row row, Random& random);
  void add(const Episode& episode, Random& random);
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] Matrix<const float> rows() const {
    return {std::span(values_), values_.size() / width_, width_};
  }

 private:
  std::size_t width_;
  std::size_t capacity_;
  std::size_t shown_ = 0;
  std::vector<float> values_;
};

}  // namespace peephole::refine::trees
