#include "peephole/refine/two_state_model.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <string>
#include <unordered_map>

namespace peephole::refine {
namespace {

constexpr double kSmoothing = 0.01;
constexpr std::size_t kRewardBins = 8;

/// The greatest reward of each bin: every value if there are few, and otherwise the octiles.
std::vector<double> reward_tops(const Log& log, const View& view, std::uint32_t observation) {
  std::vector<double> rewards;
  std::set<double> tops;
  log.each_step([&](std::size_t row) {
    if (view(log, row) != observation) return;
    rewards.push_back(log.reward(row));
    if (tops.size() <= kRewardBins) tops.insert(log.reward(row));
  });
  if (tops.size() > kRewardBins) {
    std::ranges::sort(rewards);
    tops.clear();
    for (std::size_t bin = 1; bin <= kRewardBins; ++bin) {
      tops.insert(rewards[(rewards.size() * bin / kRewardBins) - 1]);
    }
  }
  return {tops.begin(), tops.end()};
}

}  // namespace

TwoStateModel::TwoStateModel(const Log& log, const View& view, std::uint32_t observation)
    : rows_(log.rows()),
      actions_(log.action_count()),
      entrances_((view.count * actions_) + 1),
      outcomes_(view.count + 3),
      observation_(observation),
      tops_(reward_tops(log, view, observation)),
      bins_(tops_.size()) {
  std::unordered_map<std::u32string, std::size_t> known;
  std::u32string key;
  for (const Log::Episode& episode : log.episodes()) {
    for (std::size_t row = episode.first; row < episode.last(); ++row) {
      if (view(log, row) != observation) continue;
      const std::size_t first_row = row;
      Stay stay{
          .first = steps_.size(), .entrance = entrance_to(log, view, episode, row), .count = 0};
      key.clear();
      for (; row < episode.last() && view(log, row) == observation; ++row) {
        steps_.push_back(step_at(log, row));
        key += static_cast<char32_t>((log.action(row) * kRewardBins) + steps_.back().reward_bin);
      }
      stay.length = row - first_row;
      stay.exit = view(log, row) == observation ? kUnknown : 3 + view(log, row);
      if (row == episode.last() && episode.terminated) stay.exit = 2;
      key += {static_cast<char32_t>(stay.entrance), static_cast<char32_t>(stay.exit)};
      const auto [found, fresh] = known.try_emplace(key, stays_.size());
      if (fresh) {
        stays_.push_back(stay);
      } else {
        steps_.resize(stay.first);
      }
      ++stays_[found->second].count;
      places_.emplace_back(first_row, found->second);
    }
  }
}

TwoStateModel::Step TwoStateModel::step_at(const Log& log, std::size_t row) const {
  const auto bin =
      std::lower_bound(tops_.begin(), tops_.end() - 1, log.reward(row)) - tops_.begin();
  return {static_cast<std::uint16_t>(log.action(row)), static_cast<std::uint16_t>(bin)};
}

std::size_t TwoStateModel::entrance_to(const Log& log, const View& view,
                                       const Log::Episode& episode, std::size_t row) const {
  return row == episode.first ? entrances_ - 1
                              : (view(log, row - 1) * actions_) + log.action(row - 1);
}

TwoStateModel::Tables TwoStateModel::filled(double value) const {
  const auto table = [&](std::size_t size) { return std::vector<Pair>(size, {value, value}); };
  return {table(entrances_), table(actions_ * bins_), table(actions_ * outcomes_)};
}

TwoStateModel::Tables TwoStateModel::initial(Start start, Random& random) const {
  Tables weights = filled(0);
  const double spread = start == Start::kLeftToRight ? 0.1 : 0.99;
  for (auto* table : {&weights.entrances, &weights.rewards, &weights.nexts}) {
    for (Pair& pair : *table) {
      for (double& weight : pair) weight = random.uniform(1 - spread, 1 + spread);
    }
  }
  if (start == Start::kLeftToRight) {
    constexpr double kStay = 0.95;
    constexpr double kSeldom = 1e-3;
    for (Pair& pair : weights.entrances) pair[1] *= kSeldom;
    const auto exits = static_cast<double>(outcomes_ - 2);
    for (std::size_t index = 0; index < weights.nexts.size(); ++index) {
      const std::array<Pair, 3> shape{
          {{kStay, kSeldom}, {1 - kStay, kStay}, {kSeldom / exits, (1 - kStay) / exits}}};
      const Pair& factors = shape[std::min<std::size_t>(index % outcomes_, 2)];
      for (const std::size_t z : {0, 1}) weights.nexts[index][z] *= factors[z];
    }
  }
  for (std::size_t first = 0; start == Start::kPersistent && first < weights.nexts.size();
       first += outcomes_) {
    weights.nexts[first] = {49, 1};
    weights.nexts[first + 1] = {1, 49};
  }
  return normalised(std::move(weights));
}

TwoStateModel::Tables TwoStateModel::normalised(Tables counts) const {
  for (Pair& pair : counts.entrances)
    pair = {pair[0] / (pair[0] + pair[1]), pair[1] / (pair[0] + pair[1])};
  for (auto* table : {&counts.rewards, &counts.nexts}) {
    const std::size_t width = table->size() / actions_;
    for (std::size_t action = 0; action < actions_; ++action) {
      const std::span row = std::span(*table).subspan(action * width, width);
      Pair total{};
      for (const Pair& pair : row) total = {total[0] + pair[0], total[1] + pair[1]};
      for (Pair& pair : row) pair = {pair[0] / total[0], pair[1] / total[1]};
    }
  }
  return counts;
}

TwoStateModel::Pair TwoStateModel::leaving(const Tables& tables, const Stay& stay) const {
  const Step last = steps_[stay.first + stay.length - 1];
  if (stay.exit != kUnknown) return tables.nexts[next(last, stay.exit)];
  const Pair& to_first = tables.nexts[next(last, 0)];
  const Pair& to_second = tables.nexts[next(last, 1)];
  return {to_first[0] + to_second[0], to_first[1] + to_second[1]};
}

double TwoStateModel::smooth(const Tables& tables, const Stay& stay, std::vector<Pair>& beliefs,
                             Tables& counts) const {
  const std::span steps = std::span(steps_).subspan(stay.first, stay.length);
  beliefs.resize(stay.length);
  // Beliefs are rescaled only when they near the end of a double's range.
  constexpr double kSmall = 1e-100;
  double log_likelihood = 0;
  Pair prior = tables.entrances[stay.entrance];
  for (std::size_t time = 0; time < steps.size(); ++time) {
    const Pair& paid = reward(tables, steps[time]);
    Pair& belief = beliefs[time] = {prior[0] * paid[0], prior[1] * paid[1]};
    if (belief[0] + belief[1] < kSmall) {
      belief = {belief[0] / kSmall, belief[1] / kSmall};
      log_likelihood += std::log(kSmall);
    }
    for (const std::size_t z : {0, 1}) {
      const Pair& to = tables.nexts[next(steps[time], z)];
      prior[z] = (belief[0] * to[0]) + (belief[1] * to[1]);
    }
  }

  const auto add = [&](Pair& count, const Pair& probabilities) {
    count = {count[0] + (stay.count * probabilities[0]),
             count[1] + (stay.count * probabilities[1])};
  };
  const Pair exit = leaving(tables, stay);
  Pair& last = beliefs.back();
  const double whole = (last[0] * exit[0]) + (last[1] * exit[1]);
  if (stay.exit == kUnknown) {
    for (const std::size_t z : {0, 1}) {
      const Pair& to = tables.nexts[next(steps.back(), z)];
      add(counts.nexts[next(steps.back(), z)], {last[0] * to[0] / whole, last[1] * to[1] / whole});
    }
  }
  last = {last[0] * exit[0] / whole, last[1] * exit[1] / whole};
  if (stay.exit != kUnknown) add(counts.nexts[next(steps.back(), stay.exit)], last);
  for (std::size_t time = steps.size(); time-- > 0;) {
    if (time + 1 < steps.size()) {
      Pair smoothed{};
      for (const std::size_t z : {0, 1}) {
        const Pair& to = tables.nexts[next(steps[time], z)];
        const Pair ways{beliefs[time][0] * to[0], beliefs[time][1] * to[1]};
        const double inverse = 1 / (ways[0] + ways[1]);
        const Pair both{ways[0] * inverse * beliefs[time + 1][z],
                        ways[1] * inverse * beliefs[time + 1][z]};
        add(counts.nexts[next(steps[time], z)], both);
        smoothed = {smoothed[0] + both[0], smoothed[1] + both[1]};
      }
      beliefs[time] = smoothed;
    }
    add(counts.rewards[(steps[time].action * bins_) + steps[time].reward_bin], beliefs[time]);
  }
  add(counts.entrances[stay.entrance], beliefs[0]);
  return stay.count * (log_likelihood + std::log(whole));
}

double TwoStateModel::fit(Start start, std::size_t restarts, std::size_t rounds, Random& random) {
  double best = -std::numeric_limits<double>::infinity();
  std::vector<Pair> beliefs;
  for (std::size_t restart = 0; restart < restarts; ++restart) {
    Tables tables = initial(start, random);
    double log_likelihood = 0;
    for (std::size_t round = 0; round < rounds; ++round) {
      Tables counts = filled(kSmoothing);
      log_likelihood = 0;
      for (const Stay& stay : stays_) log_likelihood += smooth(tables, stay, beliefs, counts);
      tables = normalised(std::move(counts));
    }
    if (log_likelihood > best) {
      best = log_likelihood;
      tables_ = std::move(tables);
    }
  }
  return best;
}

template <typename Label>
std::vector<Label> TwoStateModel::by_row(const std::vector<Label>& by_step) const {
  std::vector<Label> labels(rows_);
  for (const auto& [row, number] : places_) {
    const Stay& stay = stays_[number];
    std::ranges::copy(std::span(by_step).subspan(stay.first, stay.length), &labels[row]);
    // The state in which it was cut off has no evidence of its own.
    if (stay.exit == kUnknown) labels[row + stay.length] = labels[row + stay.length - 1];
  }
  return labels;
}

std::vector<float> TwoStateModel::posterior() const {
  std::vector<float> probabilities;
  std::vector<Pair> beliefs;
  Tables unused = filled(0);
  for (const Stay& stay : stays_) {
    smooth(tables_, stay, beliefs, unused);
    for (const Pair& belief : beliefs) probabilities.push_back(static_cast<float>(belief[1]));
  }
  return by_row(probabilities);
}

std::vector<std::uint8_t> TwoStateModel::foresight(const Log& log, const View& view) const {
  std::vector<std::uint8_t> labels(log.rows());
  for (const Log::Episode& episode : log.episodes()) {
    Pair belief{};
    for (std::size_t row = episode.first; row < episode.last(); ++row) {
      if (view(log, row) != observation_) continue;
      if (row == episode.first || view(log, row - 1) != observation_)
        belief = tables_.entrances[entrance_to(log, view, episode, row)];
      labels[row] = belief[1] > belief[0] ? 1 : 0;
      const Step step = step_at(log, row);
      const Pair& paid = reward(tables_, step);
      const double scale = 1 / (belief[0] + belief[1]);
      const Pair after{belief[0] * paid[0] * scale, belief[1] * paid[1] * scale};
      for (const std::size_t z : {0, 1}) {
        const Pair& to = tables_.nexts[next(step, z)];
        belief[z] = (after[0] * to[0]) + (after[1] * to[1]);
      }
    }
  }
  return labels;
}

std::vector<std::uint8_t> TwoStateModel::viterbi() const {
  std::vector<std::uint8_t> labels(steps_.size());
  std::vector<std::array<std::uint8_t, 2>> came_from;
  for (const Stay& stay : stays_) {
    came_from.resize(stay.length);
    Pair best = tables_.entrances[stay.entrance];
    for (std::size_t time = 0; time < stay.length; ++time) {
      const Step step = steps_[stay.first + time];
      const double scale = std::max(best[0], best[1]);
      const Pair& paid = reward(tables_, step);
      const Pair here{best[0] * paid[0] / scale, best[1] * paid[1] / scale};
      for (const std::size_t z : {0, 1}) {
        const Pair to =
            time + 1 < stay.length ? tables_.nexts[next(step, z)] : leaving(tables_, stay);
        came_from[time][z] = here[1] * to[1] > here[0] * to[0] ? 1 : 0;
        best[z] = std::max(here[0] * to[0], here[1] * to[1]);
      }
    }
    std::uint8_t z = 0;
    for (std::size_t time = stay.length; time-- > 0;)
      z = labels[stay.first + time] = came_from[time][z];
  }
  return by_row(labels);
}

}  // namespace peephole::refine
