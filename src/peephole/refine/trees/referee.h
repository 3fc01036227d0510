#pragma once

#include <optional>

#include "peephole/refine/trees/state_model.h"

namespace peephole::refine::trees {

/// Decides between two trees on fresh episodes, with a price on their length.
class Referee {
 public:
  /// All must outlive it. `price` is the share of the rules' worth that twice the length must gain.
  Referee(Playground& playground, const Vocabulary& vocabulary,
          const std::optional<StateModel>& model, double price, Random& random);

  /// What the present rules earn over the best single action.
  void set_worth(double worth) { worth_ = std::max(worth, 0.0); }
  /// What `tree` must gain over `reference` to pay for its length. Negative if it is shorter.
  [[nodiscard]] double handicap(const Tree& tree, const Tree& reference) const;
  /// That of the real episodes, pooled by precision with the model's unless they contradict it.
  [[nodiscard]] Estimate lead(const Trial& trial, std::size_t tree) const;

  /// Whether `challenger` is better, or nothing if it only may be. It takes about until `until`, or
  /// if the answer hangs in the balance, up to `latest`.
  [[nodiscard]] std::optional<bool> wins(const Tree& challenger, const Tree& incumbent,
                                         double until, double latest);
  /// Whether `incumbent` is shown to be better than a `shorter` tree, with the same two times.
  [[nodiscard]] bool needs_its_length(const Tree& incumbent, const Tree& shorter, double until,
                                      double latest);

  /// The standard errors by which a split's gain must pass its price: a one-sided test at 5%.
  static constexpr double kSignificant = 1.65;
  /// The same for a look before the end, of which there are several.
  static constexpr double kDecisive = 3;

 private:
  /// Plays a third as many seeds again as it has. Returns whether more can follow.
  bool play_on(Trial& trial, double until);

  Playground* playground_;
  const Vocabulary* vocabulary_;
  const std::optional<StateModel>* model_;
  double price_;
  Random* random_;
  double worth_ = 0;
};

}  // namespace peephole::refine::trees
