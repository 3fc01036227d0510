#include "peephole/refine/trees/trial.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace peephole::refine::trees {
namespace {

/// The first step at which `tree` would have acted otherwise, or the episode's length.
std::size_t first_departure(const Tree& tree, const Episode& episode) {
  std::size_t step = 0;
  while (step < episode.steps() && tree.act(episode.row(step)) == episode.actions[step]) ++step;
  return step;
}

bool begin_alike(const Episode& one, const Episode& other, std::size_t last_step) {
  const std::size_t count = (last_step + 1) * one.width;
  return other.steps() > last_step &&
         std::ranges::equal(std::as_bytes(Row(one.values).first(count)),
                            std::as_bytes(Row(other.values).first(count)));
}

}  // namespace

Estimate estimate_of(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / std::max(count, 1.0);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, count < 2 ? HUGE_VAL : std::sqrt(squares / (count - 1) / count)};
}

Trial::Trial(Playground& playground, std::vector<Tree> trees, bool counted)
    : playground_(&playground), counted_(counted), running_(trees.size() - 1) {
  for (Tree& tree : trees) entries_.push_back({std::move(tree)});
  std::iota(running_.begin(), running_.end(), 1);
}

bool Trial::play(std::uint64_t seed, double until, bool hurried) {
  std::vector<std::size_t> waiting{0};
  waiting.insert(waiting.end(), running_.begin(), running_.end());
  Playground::Options options{.seed = seed, .counted = counted_};
  Episode reference;
  while (!waiting.empty()) {
    if (counted_ && !playground_->has_time(until)) return false;
    const std::size_t player = waiting.front();
    Episode episode = playground_->play(tree(player), options);
    const double score = episode.total - (episode.forbidden ? playground_->reward_range() : 0);
    if (player > 0 && playground_->repeatable() && counted_) {
      const std::size_t departure = first_departure(tree(player), reference);
      if (!begin_alike(reference, episode, departure)) playground_->saw_seed_fail();
    }
    std::erase_if(waiting, [&](std::size_t number) {
      if (number != player &&
          (!playground_->repeatable() || first_departure(tree(number), episode) < episode.steps()))
        return false;
      entries_[number].scores.push_back(score);
      entries_[number].returns.push_back(episode.total);
      entries_[number].differs |= player > 0;
      return true;
    });
    if (player > 0) continue;
    by_seed_[seed] = episode.total;
    longest_ = std::max(longest_, episode.steps());
    if (hurried) options.patience = longest_ + (longest_ / 2) + 10;
    options.bar = episode.total;
    reference = std::move(episode);
  }
  return true;
}

void Trial::drop(std::size_t tree) { std::erase(running_, tree); }

Estimate Trial::lead(std::size_t tree) const {
  std::vector<double> leads = entries_[tree].scores;
  if (leads.empty()) return {0, HUGE_VAL};
  const std::span<const double> reference = std::span(entries_[0].scores).first(leads.size());
  const auto [low, high] = std::ranges::minmax(reference);
  std::ranges::transform(leads, reference, leads.begin(), std::minus());
  Estimate found = estimate_of(leads);
  // Leads are often 0 but for rare episodes, so the error allows for half of one that was missed.
  const double missed = (high - low) / 2 / static_cast<double>(leads.size());
  found.error = playground_->deterministic() ? 0 : std::hypot(found.error, missed);
  return found;
}

Estimate Trial::mean_return(std::size_t tree) const {
  Estimate found = estimate_of(entries_[tree].returns);
  if (playground_->deterministic()) found.error = 0;
  return found;
}

bool Trial::settled() const { return playground_->deterministic() && seeds() > 0; }

}  // namespace peephole::refine::trees
