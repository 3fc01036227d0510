#include "peephole/ppo/found/breadth.h"

#include <algorithm>
#include <vector>

namespace peephole::found {

bool Breadth::mostly_still(const Rollout& rollout) const {
  std::vector<float> stored(policy_->spaces().value_width());
  std::size_t sum = 0;
  std::size_t squares = 0;
  for (std::size_t row = 0; row < rollout.starts.size(); ++row) {
    histories_->values(row / rollout.horizon, static_cast<std::ptrdiff_t>(row % rollout.horizon), 0,
                       stored);
    std::size_t unusual = 0;
    for (std::size_t variable = 0; variable < stored.size(); ++variable)
      unusual += stored[variable] != histories_->kept(variable).usual ? 1 : 0;
    sum += unusual;
    squares += unusual * unusual;
  }
  // A step weighs as much as it shows, since a thousand cues may all come at once.
  return squares < sum * std::min(narrow_ / 2, stored.size() / 4);
}

bool Breadth::many_matter() const {
  constexpr std::ptrdiff_t kMany = 12;
  return std::ranges::count_if(policy_->slots().remembered(), [&](const Remembered& piece) {
           return piece.piece.kind == Piece::Kind::kCell && piece.slots > 0 && !piece.named &&
                  piece.variable < policy_->spaces().value_width();
         }) > kMany;
}

bool Breadth::blind() const {
  const Slots& slots = policy_->slots();
  for (std::size_t variable = 0; variable < policy_->spaces().value_width(); ++variable) {
    if (slots.read_anyway(variable) ||
        std::ranges::count(slots.remembered(), variable, &Remembered::variable) > 0)
      return false;
  }
  return true;
}

}  // namespace peephole::found
