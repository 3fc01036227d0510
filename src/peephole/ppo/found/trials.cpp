#include "peephole/ppo/found/trials.h"

#include <cmath>
#include <functional>
#include <numeric>

#include "peephole/core/error.h"

namespace peephole::found {
namespace {

/// A piece that is only noise passes this in about 1 trial of 30,000.
constexpr double kAdmissionBar = 4;
/// A trial ends when its statistic is below (looks - kFreeLooks) / kLooksPerDeviation.
constexpr double kFreeLooks = 3;
constexpr double kLooksPerDeviation = 12;
/// A long episode counts as several of this length, except for pieces that last through it.
constexpr std::uint32_t kLongEpisode = 512;
/// Of two candidates that are more correlated than this, one may only stand in for the other.
constexpr double kAlike = 0.3;

}  // namespace

double Trials::Trial::statistic() const {
  const double noise = std::inner_product(open.begin(), open.end(), open.begin(), squares);
  return noise > 0 ? std::accumulate(open.begin(), open.end(), sum) / std::sqrt(noise) : 0;
}

void Trials::Trial::turn(std::size_t env, std::uint32_t age) {
  const bool lasts = candidate.kind != Piece::Kind::kCell && candidate.kind != Piece::Kind::kLag;
  if (age != 0 && (lasts || age % kLongEpisode != 0)) return;
  sum += open[env];
  squares += open[env] * open[env];
  open[env] = 0;
  counted[env] = 1;
}

void Trials::begin(Candidate candidate) {
  const auto promise = [](const Trial& trial) { return trial.candidate.score + trial.statistic(); };
  if (std::ranges::any_of(trials_, [&](const Trial& trial) {
        return trial.candidate.same_piece(candidate) &&
               (trial.candidate.form == Signals::kValueForm) ==
                   (candidate.form == Signals::kValueForm);
      }))
    return;
  if (trials_.size() == kMaxTrials) {
    const auto weakest = std::ranges::min_element(trials_, {}, promise);
    if (candidate.score < promise(*weakest) + 1) return;
    trials_.erase(weakest);
  }
  const double length = std::sqrt(
      std::inner_product(candidate.direction.begin(), candidate.direction.end(),
                         candidate.direction.begin(), 0.0, std::plus{}, std::multiplies<double>{}));
  for (float& weight : candidate.direction) weight = static_cast<float>(weight / length);
  trials_.push_back({.candidate = std::move(candidate),
                     .open = std::vector<double>(envs_),
                     .counted = std::vector<std::uint8_t>(envs_)});
}

void Trials::respond(const Candidate& candidate, const Rollout& rollout,
                     Matrix<float> responses) const {
  const InputVariable& input = histories_->variables()[candidate.variable];
  Register kept = histories_->kept(candidate.variable);
  kept.depth = candidate.delay + 1;
  std::vector<float> state(kept.width());
  std::vector<float> features(input.width());
  for (std::size_t env = 0, row = 0; env < envs_; ++env) {
    histories_->fill(env, candidate.variable, kept, state);
    for (std::size_t step = 0; step < rollout.horizon; ++step, ++row) {
      const bool start = rollout.starts[row] != 0;
      if (start) std::ranges::fill(state, 0.0F);
      float value = 0;
      histories_->values(env, static_cast<std::ptrdiff_t>(step), candidate.variable, {&value, 1});
      if (!start || !input.delayed()) kept.push(state, value);
      histories_->encode(candidate.variable, kept, state, candidate.kind, candidate.delay,
                         features);
      if (candidate.magnitude) features[0] = std::abs(features[0]);
      for (std::size_t k = 0; k < responses.columns(); ++k) {
        float response = start || step == 0 ? 0 : candidate.trace * responses[row - 1][k];
        for (std::size_t f = 0; f < features.size(); ++f)
          response += features[f] * candidate.direction[(f * responses.columns()) + k];
        responses[row][k] = response;
      }
    }
  }
}

void Trials::weigh(Trial& trial, const Rollout& rollout, const Signals& signals,
                   double worth) const {
  // A trial that waits for an episode to begin must not wait for ever.
  constexpr double kWaiting = 0.02;
  const Matrix<const float> signal = signals.raw(trial.candidate.form);
  const Matrix<const float> responses =
      responses_.at(trial.candidate.form).view().slice_columns(trial.column, signal.columns());
  double counted = 0;
  for (std::size_t env = 0, row = 0; env < envs_; ++env) {
    for (std::size_t step = 0; step < rollout.horizon; ++step, ++row) {
      trial.turn(env, histories_->ages()[row]);
      if (trial.counted[env] == 0) continue;
      ++counted;
      trial.open[env] +=
          std::inner_product(signal[row].begin(), signal[row].end(), responses[row].begin(), 0.0F);
    }
  }
  trial.looks += worth * std::max(kWaiting, counted / static_cast<double>(signal.rows()));
}

bool Trials::alike(const Trial& one, const Trial& other, const Signals& signals) const {
  if (one.candidate.variable == other.candidate.variable) return true;
  const std::size_t directions = signals.directions(one.candidate.form);
  if (directions != signals.directions(other.candidate.form)) return false;
  const auto of = [&](const Trial& trial) {
    return responses_.at(trial.candidate.form).view().slice_columns(trial.column, directions);
  };
  const Matrix<const float> left = of(one);
  const Matrix<const float> right = of(other);
  const std::span<const float> weights = signals.weights(one.candidate.form);
  std::array<double, 3> sums{};
  for (std::size_t row = 0; row < left.rows(); ++row) {
    for (std::size_t k = 0; k < left.columns(); ++k) {
      sums[0] += weights[row] * left[row][k] * right[row][k];
      sums[1] += weights[row] * left[row][k] * left[row][k];
      sums[2] += weights[row] * right[row][k] * right[row][k];
    }
  }
  return sums[0] * sums[0] > kAlike * kAlike * sums[1] * sums[2];
}

Trials::Verdicts Trials::add(const Rollout& rollout, Signals& signals, double worth) {
  for (std::size_t form = 0; form < Signals::kForms; ++form) {
    std::size_t columns = 0;
    for (Trial& trial : trials_) {
      if (trial.candidate.form == form)
        trial.column = std::exchange(columns, columns + signals.directions(form));
    }
    if (columns == 0) continue;
    Table<float>& responses = responses_.at(form);
    responses.reshape(rollout.starts.size(), columns);
    for (const Trial& trial : trials_) {
      if (trial.candidate.form == form)
        respond(trial.candidate, rollout,
                responses.view().slice_columns(trial.column, signals.directions(form)));
    }
    signals.regression(form).residualize(responses);
  }
  for (Trial& trial : trials_) weigh(trial, rollout, signals, worth);

  std::ranges::stable_sort(trials_, std::greater{}, &Trial::statistic);
  Verdicts verdicts;
  std::vector<Trial> passed;
  for (Trial& trial : std::exchange(trials_, {})) {
    if (std::ranges::any_of(passed,
                            [&](const Trial& first) { return alike(first, trial, signals); }))
      continue;
    if (trial.statistic() >= kAdmissionBar) {
      verdicts.passed.push_back(trial.candidate);
      passed.push_back(std::move(trial));
    } else if (trial.looks >= 1 &&
               trial.statistic() < (trial.looks - kFreeLooks) / kLooksPerDeviation) {
      verdicts.failed.push_back(std::move(trial.candidate));
    } else {
      trials_.push_back(std::move(trial));
    }
  }
  return verdicts;
}

void Trials::skip(const Rollout& rollout) {
  for (Trial& trial : trials_) {
    for (std::size_t env = 0; env < envs_; ++env) {
      for (const std::uint32_t age :
           histories_->ages().subspan(env * rollout.horizon, rollout.horizon))
        trial.turn(env, age);
    }
  }
}

void Trials::save(TensorFile& file) const {
  const std::uint64_t count = trials_.size();
  file.append("found.trials", std::span(&count, 1));
  for (std::size_t i = 0; i < trials_.size(); ++i) {
    const auto& [candidate, looks, sum, squares, open, counted, column] = trials_[i];
    const std::string name = fmt::format("found.trial.{}.", i);
    const std::array<std::uint64_t, 5> piece{
        candidate.variable, static_cast<std::uint64_t>(candidate.kind), candidate.delay,
        candidate.form, candidate.magnitude ? 1U : 0U};
    const std::array<double, 5> numbers{candidate.trace, candidate.score, looks, sum, squares};
    file.append(name + "piece", std::span(piece));
    file.append(name + "numbers", std::span(numbers));
    file.append(name + "direction", std::span(candidate.direction));
    file.append(name + "open", std::span(open));
    file.append(name + "counted", std::span(counted));
  }
}

void Trials::restore(const TensorFile& file, const Signals& signals) {
  std::uint64_t count = 0;
  file.read("found.trials", std::span(&count, 1));
  trials_.clear();
  for (std::size_t i = 0; i < std::min<std::uint64_t>(count, kMaxTrials); ++i) {
    const std::string name = fmt::format("found.trial.{}.", i);
    std::array<std::uint64_t, 5> piece{};
    std::array<double, 5> numbers{};
    file.read(name + "piece", std::span(piece));
    file.read(name + "numbers", std::span(numbers));
    const auto [variable, kind, delay, form, magnitude] = piece;
    if (variable >= histories_->variables().size() ||
        kind > static_cast<std::uint64_t>(Piece::Kind::kSum) || delay > histories_->lags() ||
        form >= Signals::kForms)
      fail("{} tests a piece of the past that the task does not have", file.source());
    Trial trial{
        {variable, static_cast<Piece::Kind>(kind), delay, static_cast<float>(numbers[0]), form,
         magnitude != 0, numbers[1],
         std::vector<float>(histories_->variables()[variable].width() * signals.directions(form))},
        numbers[2],
        numbers[3],
        numbers[4],
        std::vector<double>(envs_),
        std::vector<std::uint8_t>(envs_)};
    file.read(name + "direction", std::span(trial.candidate.direction));
    file.read(name + "open", std::span(trial.open));
    file.read(name + "counted", std::span(trial.counted));
    trials_.push_back(std::move(trial));
  }
}

}  // namespace peephole::found
