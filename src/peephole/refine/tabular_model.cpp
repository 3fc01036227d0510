#include "peephole/refine/tabular_model.h"

#include <algorithm>

#include "peephole/core/error.h"

namespace peephole::refine {
namespace {

void count_next(TabularModel::Outcomes& outcomes, std::uint32_t state) {
  const auto found =
      std::ranges::find(outcomes.next, state, &std::pair<std::uint32_t, double>::first);
  if (found == outcomes.next.end()) {
    outcomes.next.emplace_back(state, 1);
  } else {
    ++found->second;
  }
}

}  // namespace

std::uint32_t TabularModel::state_of(std::uint64_t key, std::size_t row) {
  const auto [found, fresh] = numbers_.try_emplace(key, states());
  if (fresh) {
    if (states() == kMaxStates) {
      fail("the evaluator has met more than its limit of {} states. {}", kMaxStates,
           grain_ == Grain::kFeatures ? "Lower refine.bins, or set refine.evaluator=history."
                                      : "Start from fewer observations (refine.start).");
    }
    rows_.push_back(row);
    outcomes_.resize(states() * actions_);
  }
  return found->second;
}

void TabularModel::take(const Log& log, const View& first, const View& second) {
  const auto token = [&](std::size_t row) -> std::uint32_t {
    if (grain_ == Grain::kHistory) return (first(log, row) << 16U) | second(log, row);
    return (log.state(row) << 1U) | (second.labels.empty() ? 0U : second.labels[row]);
  };
  constexpr std::uint64_t kNoHistory = 0xffff'ffff;
  for (; episodes_ < log.episodes().size(); ++episodes_) {
    const Log::Episode& episode = log.episodes()[episodes_];
    std::uint32_t present = token(episode.first);
    std::uint32_t state = state_of((kNoHistory << 32U) | present, episode.first);
    ++starts_.count;
    count_next(starts_, state);
    for (std::size_t row = episode.first; row < episode.last(); ++row) {
      const std::size_t pair = (state * actions_) + log.action(row);
      ++outcomes_[pair].count;
      outcomes_[pair].rewards += log.reward(row);
      if (episode.terminated && row + 1 == episode.last()) break;
      if (const std::uint32_t coming = token(row + 1); coming != present) {
        const std::uint64_t history = grain_ == Grain::kHistory ? present : kNoHistory;
        state = state_of((history << 32U) | coming, row + 1);
        present = coming;
      }
      count_next(outcomes_[pair], state);
    }
  }
}

}  // namespace peephole::refine
