#include "peephole/refine/signals.h"

#include <algorithm>
#include <cmath>

namespace peephole::refine {

History::History(std::span<const Signal> signals, std::size_t features) : features_(features) {
  for (Signal signal : signals) {
    if (signal.variable >= features && signal.lag > 0) --signal.lag;
    const Register kept{.depth = signal.lag + 1, .usual = signal.usual};
    const bool present = signal.kind == Piece::Kind::kCell;
    tracks_.push_back({signal, kept, std::vector<float>(present ? 0 : kept.width())});
  }
}

void History::clear() {
  started_ = false;
  for (Track& track : tracks_) std::ranges::fill(track.state, 0);
}

void History::advance(std::span<const float> observation, float action, float reward,
                      std::span<float> row) {
  auto cell = row.begin();
  for (auto& [signal, kept, state] : tracks_) {
    if (signal.kind == Piece::Kind::kCell) {
      *cell++ = observation[signal.variable];
      continue;
    }
    if (signal.variable < features_) {
      kept.push(state, observation[signal.variable]);
    } else if (started_) {
      kept.push(state, signal.variable == features_ ? action : reward);
    }
    *cell++ = kept.read(state, signal.kind, signal.lag).value_or(NAN);
  }
  started_ = true;
}

}  // namespace peephole::refine
