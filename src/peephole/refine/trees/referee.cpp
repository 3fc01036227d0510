#include "peephole/refine/trees/referee.h"

#include <cmath>

namespace peephole::refine::trees {
namespace {

constexpr std::size_t kFirstLook = 12;
/// Two trees that have always earned one and the same return may still differ in rare episodes.
constexpr std::size_t kTiesToTrust = 500;
/// A challenger needs less proof than a split that stays, since a wrong choice can be taken back.
constexpr double kPromising = 1.3;

}  // namespace

Referee::Referee(Playground& playground, const Vocabulary& vocabulary,
                 const std::optional<StateModel>& model, double price, Random& random)
    : playground_(&playground),
      vocabulary_(&vocabulary),
      model_(&model),
      price_(price),
      random_(&random) {}

double Referee::handicap(const Tree& tree, const Tree& reference) const {
  // Even rules that are worth nothing should be short, and no rounding error may pay for more.
  const double price = std::max(price_ * worth_, 1e-5 * playground_->reward_range()) + 1e-30;
  return price * std::log2(length(tree, *vocabulary_) / length(reference, *vocabulary_));
}

Estimate Referee::lead(const Trial& trial, std::size_t tree) const {
  const Estimate real = trial.lead(tree);
  if (!*model_ || real.error == 0) return real;
  const std::optional<Estimate> own = (*model_)->lead(trial.tree(tree), trial.tree(0));
  if (!own || std::abs(own->mean - real.mean) > kDecisive * std::hypot(own->error, real.error))
    return real;
  if (!std::isfinite(real.error)) return *own;
  const double both = std::hypot(own->error, real.error);
  const double weight = std::pow(real.error / both, 2);
  return {std::lerp(real.mean, own->mean, weight), own->error * real.error / both};
}

bool Referee::play_on(Trial& trial, double until) {
  const std::size_t wanted = std::max(kFirstLook, trial.seeds() + (trial.seeds() / 3));
  while (trial.seeds() < wanted) {
    if (!trial.play(random_->next(), until) || trial.settled()) return false;
  }
  return true;
}

std::optional<bool> Referee::wins(const Tree& challenger, const Tree& incumbent, double until,
                                  double latest) {
  const double bar = handicap(challenger, incumbent);
  const double wanted = challenger.leaves() > incumbent.leaves() ? kPromising : kPromising / 2;
  Trial trial(*playground_, {incumbent, challenger});
  while (play_on(trial, latest)) {
    const Estimate own = lead(trial, 1);
    if (own.above(bar, kDecisive) && own.error > 0) return true;
    if (trial.lead(1).below(bar, kPromising) && trial.lead(1).error > 0) return false;
    if (!playground_->has_time(until) && (!own.above(bar, 0) || own.above(bar, wanted + 0.7)))
      break;
  }
  const Estimate own = lead(trial, 1);
  if (own.above(bar, wanted)) return true;
  return own.error > 0 && !own.below(bar, 0.5) ? std::nullopt : std::optional(false);
}

bool Referee::needs_its_length(const Tree& incumbent, const Tree& shorter, double until,
                               double latest) {
  const double bar = handicap(shorter, incumbent);
  Trial trial(*playground_, {incumbent, shorter});
  while (play_on(trial, until)) {
    if (lead(trial, 1).below(bar, kDecisive)) return true;
    const Estimate real = trial.lead(1);
    if (real.above(bar, kDecisive) && (real.error > 0 || trial.seeds() > kTiesToTrust))
      return false;
  }
  if (const Estimate own = lead(trial, 1); own.below(bar, 0.5) && !own.below(bar, kSignificant)) {
    while (play_on(trial, latest) && !lead(trial, 1).below(bar, kDecisive)) {
    }
  }
  const Estimate own = lead(trial, 1);
  return !std::isfinite(own.error) || own.below(bar, kSignificant);
}

}  // namespace peephole::refine::trees
