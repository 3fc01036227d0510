#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "peephole/refine/trees/playground.h"

namespace peephole::refine::trees {

struct Estimate {
  double mean = 0;
  /// Its standard error.
  double error = 0;

  /// Whether it lies more than `errors` standard errors above `bar`.
  [[nodiscard]] bool above(double bar, double errors) const { return mean - bar > errors * error; }
  [[nodiscard]] bool below(double bar, double errors) const { return bar - mean > errors * error; }
};

/// The error is infinite for fewer than two values.
[[nodiscard]] Estimate estimate_of(std::span<const double> values);

/// Trees that play from the same seeds, so that their returns can be compared in pairs. The first
/// is the reference. A tree that would have acted at every step as another did shares its episode.
class Trial {
 public:
  Trial(Playground& playground, std::vector<Tree> trees, bool counted = true);

  /// Plays one seed with every tree that is still running, unless `until` is spent first. With
  /// `hurried`, an episode is cut short once it is far longer than the reference's and behind it.
  bool play(std::uint64_t seed, double until, bool hurried = false);
  void drop(std::size_t tree);

  [[nodiscard]] const Tree& tree(std::size_t number) const { return entries_[number].tree; }
  /// In order, without the reference.
  [[nodiscard]] const std::vector<std::size_t>& running() const { return running_; }
  [[nodiscard]] std::size_t seeds(std::size_t tree = 0) const {
    return entries_[tree].scores.size();
  }
  /// Whether it has ever acted unlike the reference.
  [[nodiscard]] bool differs(std::size_t tree) const { return entries_[tree].differs; }
  /// A tree's score less the reference's. A score is the return, less the range of the rewards if
  /// a mask forbade an action: a rule that is deployed has no mask to fall back on.
  [[nodiscard]] Estimate lead(std::size_t tree) const;
  [[nodiscard]] Estimate mean_return(std::size_t tree) const;
  /// The reference's, each with its seed.
  [[nodiscard]] const std::map<std::uint64_t, double>& returns() const { return by_seed_; }
  /// Whether more seeds would say nothing new.
  [[nodiscard]] bool settled() const;

 private:
  struct Entry {
    Tree tree;
    std::vector<double> scores, returns;
    bool differs = false;
  };

  Playground* playground_;
  bool counted_;
  std::vector<Entry> entries_;
  std::vector<std::size_t> running_;
  std::map<std::uint64_t, double> by_seed_;
  std::size_t longest_ = 0;
};

}  // namespace peephole::refine::trees
