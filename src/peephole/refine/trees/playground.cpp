#include "peephole/refine/trees/playground.h"

#include <algorithm>
#include <string_view>

namespace peephole::refine::trees {
namespace {

/// A seeded reset of a Gymnasium task takes about as long as this many steps.
constexpr double kStepsForAReset = 4;
constexpr std::size_t kMaxSequels = 200'000;
constexpr std::size_t kMaxSampledValues = 4'000'000;

std::uint64_t mixed(std::uint64_t hash, std::span<const float> values) {
  const std::string_view bytes(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  return (hash * 0x9E3779B97F4A7C15U) + std::hash<std::string_view>()(bytes);
}

}  // namespace

Playground::Playground(std::unique_ptr<Env> env, std::size_t max_steps, Observer observer)
    : stepper_(std::move(env)), max_steps_(max_steps), observer_(std::move(observer)) {
  std::vector<Signal> present(stepper_.spaces().observation_width());
  for (std::size_t feature = 0; feature < present.size(); ++feature) present[feature] = {feature};
  watch(present);
}

void Playground::watch(std::span<const Signal> signals) {
  history_ = History(signals, stepper_.spaces().observation_width());
  width_ = signals.size();
}

Episode Playground::play(const Choose& choose, const Options& options) {
  const Batch& batch = stepper_.batch();
  if (options.seed || !batch.ended(0) || stepper_.idle(0)) {
    const std::uint64_t seed = options.seed ? *options.seed : random_.next();
    stepper_.reset({&seed, 1});
    random_ = Random(seed, 1);
  }
  const Part& actions = stepper_.spaces().action;
  Episode episode{.width = width_};
  Teacher::Step step{batch.observations[0], batch.masks[0]};
  const auto add_row = [&] {
    episode.values.resize(episode.values.size() + width_);
    history_.advance(step.observation, step.action, step.reward,
                     std::span(episode.values).last(width_));
  };
  history_.clear();
  add_row();
  for (double weight = 1;; weight *= env().discount()) {
    std::uint32_t action = choose(episode.row(episode.steps()), step);
    episode.actions.push_back(action);
    while (!step.mask.empty() && step.mask[action] == 0) {
      episode.forbidden = true;
      action = static_cast<std::uint32_t>(random_.below(step.mask.size()));
    }
    const float taken = actions.low[0] + static_cast<float>(action);
    stepper_.step({std::span(&taken, 1), 1, 1});
    step = {stepper_.reached(0), batch.masks[0], false, taken, batch.rewards[0]};
    episode.rewards.push_back(step.reward);
    episode.total += weight * step.reward;
    episode.terminated = batch.terminated[0] != 0;
    if (episode.terminated) break;
    add_row();
    const bool hopeless = episode.steps() >= options.patience && episode.total < options.bar;
    if (batch.ended(0) || episode.steps() == max_steps_ || hopeless) break;
  }
  if (options.counted) count(episode);
  return episode;
}

Episode Playground::play(const Tree& tree, const Options& options) {
  return play([&](Row row, const Teacher::Step& /*step*/) { return tree.act(row); }, options);
}

double Playground::cost(double steps) const {
  return std::max(budget_.steps > 0 ? (steps + kStepsForAReset) / budget_.steps : 0,
                  budget_.episodes > 0 ? 1 / static_cast<double>(budget_.episodes) : 0);
}

void Playground::count(const Episode& episode) {
  spent_ += cost(static_cast<double>(episode.steps()));
  steps_ += episode.steps();
  returns_.push_back(episode.total);
  least_ = std::min(least_, std::ranges::min(episode.rewards));
  greatest_ = std::max(greatest_, std::ranges::max(episode.rewards));
  const std::size_t features = stepper_.spaces().observation_width();
  std::uint64_t past = 0;
  const auto follows = [&](std::uint64_t sequel) {
    const auto known = sequels_.find(past);
    deterministic_ = known == sequels_.end() || known->second == sequel;
    if (sequels_.size() < kMaxSequels) sequels_.emplace(past, sequel);
    past = sequel;
  };
  if (deterministic_) follows(mixed(0, episode.row(0).first(features)));
  for (std::size_t step = 0; step < episode.steps() && deterministic_; ++step) {
    const auto action = static_cast<float>(episode.actions[step]);
    past = mixed(past, {&action, 1});
    const bool last = episode.terminated && step + 1 == episode.steps();
    follows(mixed(mixed(past, {&episode.rewards[step], 1}),
                  last ? Row() : episode.row(step + 1).first(features)));
  }
  if (!deterministic_ && !sequels_.empty()) sequels_ = {};
  if (observer_) observer_(returns_);
}

RowSample::RowSample(std::size_t width, std::size_t max_rows)
    : width_(width), capacity_(std::min(max_rows, kMaxSampledValues / width)) {}

std::optional<std::size_t> RowSample::add(Row row, Random& random) {
  const std::size_t place = shown_ < capacity_ ? shown_ : random.below(shown_ + 1);
  ++shown_;
  if (place >= capacity_) return std::nullopt;
  values_.resize(std::max(values_.size(), (place + 1) * width_));
  std::ranges::copy(row, std::span(values_).subspan(place * width_).begin());
  return place;
}

void RowSample::add(const Episode& episode, Random& random) {
  for (std::size_t step = 0; step < episode.steps(); ++step) add(episode.row(step), random);
}

}  // namespace peephole::refine::trees
