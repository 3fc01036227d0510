#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "peephole/refine/config.h"
#include "peephole/refine/trees/imitation.h"
#include "peephole/refine/trees/referee.h"

namespace peephole::refine::trees {

/// Looks for short rules with a high return. Challengers come from a table of the discrete states,
/// a teacher, a critic, and blind edits. Whatever their source, fresh episodes decide.
class Search {
 public:
  struct Measured {
    Tree tree;
    Estimate mean_return;
  };

  /// All must outlive it, and the limits may change between calls. `teacher` may be null.
  Search(Playground& playground, const Vocabulary& vocabulary, const Limits& limits,
         const Config& config, const Teacher* teacher, Random& random);
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

  /// Told the mean length of the present rules' episodes, whenever that is measured.
  std::function<void(double steps)> on_survey = [](double /*steps*/) {};

  /// Goes on from `tree`, which the limits must allow, until `until` is spent or nothing helps.
  [[nodiscard]] Tree improve(Tree tree, double until);
  /// Takes back the free splits whose gain is not real.
  [[nodiscard]] Tree merge_back(Tree tree, double until);

  /// The best tree of each size, as `improve` last measured them.
  [[nodiscard]] const std::vector<Measured>& sizes() const { return sizes_; }
  [[nodiscard]] const Referee& referee() const { return referee_; }
  /// Empty without a table of states.
  [[nodiscard]] Matrix<const float> states() const {
    return model_ ? model_->rows() : Matrix<const float>();
  }

 private:
  /// The time at which `share` of what is now left before `until` is gone.
  [[nodiscard]] double after(double share, double until) const;
  void try_single_actions(double until);
  void tabulate(double until);
  /// Returns whether its choice is the incumbent.
  bool consult_the_model(double until);
  void try_stumps(Vocabulary::Class wanted, double until);
  void grow(double until);
  /// Returns whether a shorter copy of the incumbent took its place.
  bool shorten(double until);
  /// Plays the incumbent, for the states that it meets.
  void survey(double until);
  [[nodiscard]] std::vector<Tree> edits(double until);
  /// Returns whether one of them became the incumbent.
  bool race(std::vector<Tree> challengers, double until, double latest);
  /// Returns whether one of them did so well that it became the incumbent.
  bool measure_sizes(double until, bool may_promote);

  Playground& playground_;
  const Vocabulary& vocabulary_;
  const Limits& limits_;
  const Config& config_;
  Random& random_;
  std::optional<StateModel> model_;
  std::optional<Imitation> imitation_;
  Referee referee_;
  Tree incumbent_;
  BySize by_size_;
  std::vector<Measured> sizes_;
  /// From `measure_sizes`: the shortest tree that was not shown to be worse, and those that were.
  std::optional<Tree> shorter_;
  std::vector<Tree> beaten_;
  /// Of the best single action.
  std::optional<double> blind_return_;
  /// Challengers that came close.
  std::vector<Tree> reserves_;
  /// Of recent incumbents, by seed.
  std::map<std::uint64_t, double> returns_;
  /// From the last survey.
  RowSample visited_;
  double mean_length_ = 1;
};

}  // namespace peephole::refine::trees
