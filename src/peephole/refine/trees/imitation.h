#pragma once

#include <span>
#include <vector>

#include "peephole/refine/trees/state_model.h"

namespace peephole::refine::trees {

/// Challengers that copy a teacher, as in VIPER (Bastani, Pu and Solar-Lezama, 2018). The states
/// come from the rules' own play, and a wrong action costs what the teacher's logits say.
class Imitation {
 public:
  /// Both must outlive it.
  Imitation(const Teacher& teacher, const Vocabulary& vocabulary);

  /// Has the teacher label play until `until` is spent: at first its own, and later that of `tree`
  /// and of the last fits. Returns trees of each size, fitted to a sample of all that it labelled.
  [[nodiscard]] std::vector<Tree> fits(const Tree& tree, Playground& playground,
                                       const Limits& limits, double until, Random& random);

 private:
  /// Without a player, the teacher plays.
  std::size_t label_an_episode(const Tree* player, Playground& playground, Random& random);

  const Teacher* teacher_;
  const Vocabulary* vocabulary_;
  RowSample sample_;
  Table<float> costs_;
  std::vector<Tree> last_fits_;
};

/// Trees with fewer rules that act as nearly like `tree` as they can in `rows`.
[[nodiscard]] std::vector<Tree> shorter_copies(const Tree& tree, Matrix<const float> rows,
                                               const Vocabulary& vocabulary, const Limits& limits,
                                               Random& random);

}  // namespace peephole::refine::trees
