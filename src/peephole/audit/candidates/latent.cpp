#include "peephole/audit/candidates/latent.h"

#include <algorithm>
#include <numeric>

#include "peephole/refine/two_state_model.h"

namespace peephole::audit {
namespace {

using refine::TwoStateModel;

/// A fit has few parameters, and gains little from more steps than this.
constexpr std::size_t kMaxFitted = 10'000;
/// Each observation takes passes over the whole log, so only the commonest are divided.
constexpr std::size_t kMaxDivided = 16;

/// The episodes that `wanted` picks, cut short at `longest`. A step that is no decision is an
/// observation of its own, the last. A cut-off episode ends in the observation of its last step.
template <typename Wanted>
Log as_log(const Decisions& log, std::size_t longest, const Wanted& wanted) {
  Log result(log.action_count());
  for (const Log::Episode& episode : log.order.episodes) {
    if (!wanted(episode)) continue;
    std::uint32_t state = 0;
    for (std::size_t step = episode.first; step < episode.first + std::min(episode.steps, longest);
         ++step) {
      const bool decided = log.actions[step] != Decisions::kNone;
      state = decided ? log.observation.levels[step]
                      : static_cast<std::uint32_t>(log.observation.count());
      result.add(state, decided ? log.actions[step] : 0, log.rewards[step]);
    }
    result.end(state, episode.terminated && episode.steps <= longest);
  }
  return result;
}

}  // namespace

Variable latent_state(const Decisions& log, std::uint64_t seed) {
  View view{log.observation.count() + 1, std::vector<std::uint32_t>(log.observation.count() + 1)};
  std::iota(view.of_state.begin(), view.of_state.end(), 0);
  const Log whole = as_log(log, log.steps(), [](const Log::Episode&) { return true; });
  std::vector<Log> samples;
  Random random(seed, 1);
  const double share = std::max(2.0 * kMaxFitted / static_cast<double>(log.steps()),
                                20 / static_cast<double>(log.order.episodes.size()));
  for (const int half : {0, 1}) {
    samples.push_back(as_log(log, kMaxFitted / 5, [&](const Log::Episode& episode) {
      return log.halves[episode.first] == half && random.chance(share);
    }));
  }

  std::vector<std::size_t> visits(log.observation.count());
  log.each([&](std::size_t step) { ++visits[log.observation.levels[step]]; });
  std::vector<std::uint32_t> commonest(view.of_state.begin(), view.of_state.end() - 1);
  std::ranges::stable_sort(commonest, std::greater(),
                           [&](std::uint32_t seen) { return visits[seen]; });
  commonest.resize(std::min(commonest.size(), kMaxDivided));

  Variable latent{
      "hidden state", Variable::Kind::kLatent, std::vector<std::uint16_t>(log.steps()), {"A", "B"}};
  for (const std::uint32_t seen : commonest) {
    std::vector<std::vector<std::uint8_t>> labels;
    for (const Log& sample : samples) {
      TwoStateModel model(sample, view, seen);
      if (model.empty()) break;
      model.fit(TwoStateModel::Start::kPersistent, 2, 30, random);
      labels.push_back(model.foresight(whole, view));
    }
    if (labels.size() < 2) continue;
    // The two fits may have given their states each other's names.
    std::size_t differing = 0;
    whole.each_step(
        [&](std::size_t row) { differing += labels[0][row] != labels[1][row] ? 1 : 0; });
    const std::uint8_t swapped = 2 * differing > visits[seen] ? 1 : 0;
    std::size_t step = 0;
    whole.each_step([&](std::size_t row) {
      if (whole.state(row) == seen)
        latent.levels[step] = log.halves[step] == 0 ? labels[1][row] ^ swapped : labels[0][row];
      ++step;
    });
  }
  return compacted(std::move(latent), 2);
}

}  // namespace peephole::audit
