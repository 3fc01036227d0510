#include "peephole/study/decoding.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "peephole/core/error.h"
#include "peephole/core/memory.h"
#include "peephole/ppo/env_runner.h"
#include "peephole/ppo/moments.h"
#include "peephole/study/decoder.h"

namespace peephole::study {
namespace {

constexpr std::size_t kLongestSide = 48;
constexpr std::size_t kMinEpisodes = 16;
constexpr std::size_t kSamples = 6;

/// In grey, with blocks of pixels averaged until it is small enough.
Picture shrunk(const Picture& whole) {
  const std::size_t block = (std::max(whole.height, whole.width) + kLongestSide - 1) / kLongestSide;
  Picture small = Picture::filled(whole.height / block, whole.width / block, {});
  const auto& [top, left, height, width] = whole.seen;
  small.seen = {top / block, left / block, (height + block - 1) / block,
                (width + block - 1) / block};
  for (std::size_t pixel = 0; pixel < small.pixels.size(); ++pixel) {
    const std::size_t corner =
        block * ((pixel / small.width * whole.width) + (pixel % small.width));
    double sum = 0;
    for (std::size_t part = 0; part < block * block; ++part)
      sum += Picture::grey(whole.pixels[corner + (part / block * whole.width) + (part % block)]);
    small.pixels[pixel].fill(
        static_cast<std::uint8_t>(std::lround(sum / static_cast<double>(block * block))));
  }
  return small;
}

struct Rows {
  void add(std::span<const float> row) {
    width = row.size();
    values.insert(values.end(), row.begin(), row.end());
  }
  [[nodiscard]] Matrix<const float> view() const { return {values, values.size() / width, width}; }

  std::vector<float> values;
  std::size_t width = 1;
};

struct Footage {
  Rows remembering, forgetting, shades;
  /// For each row, its episode.
  std::vector<std::size_t> episodes;
  /// Any of the pictures, for its shape.
  Picture shape;
};

/// Keeps each step with the probability `kept`.
Footage shoot(const Subject& subject, EvaluationOptions options, double kept) {
  Footage footage;
  Actor forgetful(subject.policy);
  Table<float> blank;
  std::vector<std::uint8_t> starts;
  std::vector<float> shades;
  std::map<std::size_t, std::size_t> episode_of_env;
  std::size_t episodes = 0;
  Random random(options.seed, 1);
  options.sample = true;
  options.watch = [&](const EnvRunner& runner, const Actor::Decision& decision,
                      std::span<const std::size_t> env_ids) {
    StepInput afresh = runner.step_input();
    starts.assign(runner.num_envs(), 1);
    afresh.starts = starts;
    blank.reshape(runner.num_envs(), forgetful.state_width());
    const Matrix<const float> forgotten = forgetful.act(afresh, blank).insides.summary;
    for (const std::size_t env_id : env_ids) {
      if (runner.step_input().starts[env_id] != 0) episode_of_env[env_id] = episodes++;
      if (!footage.episodes.empty() && !random.chance(kept)) continue;
      Picture picture = shrunk(runner.env().picture(env_id));
      if (!footage.episodes.empty() && picture.pixels.size() != footage.shape.pixels.size())
        fail("the task's pictures differ in size, so they cannot be decoded");
      shades.resize(picture.pixels.size());
      std::ranges::transform(picture.pixels, shades.begin(), [](Picture::Colour colour) {
        return static_cast<float>(colour[0]) / 255;
      });
      footage.shades.add(shades);
      footage.remembering.add(decision.insides.summary[env_id]);
      footage.forgetting.add(forgotten[env_id]);
      footage.episodes.push_back(episode_of_env[env_id]);
      footage.shape = std::move(picture);
    }
  };
  subject.play(options);
  return footage;
}

Picture painted(Picture picture, std::span<const float> shades) {
  for (std::size_t pixel = 0; pixel < shades.size(); ++pixel)
    picture.pixels[pixel].fill(static_cast<std::uint8_t>(std::lround(255 * shades[pixel])));
  return picture;
}

/// The mean error of the hidden region in each episode.
std::vector<double> hidden_errors(const Footage& footage, Matrix<const float> predicted) {
  const Picture& shape = footage.shape;
  std::map<std::size_t, Moments> by_episode;
  for (std::size_t row = 0; row < predicted.rows(); ++row) {
    const std::span<const float> truth = footage.shades.view()[row];
    double error = 0;
    for (std::size_t pixel = 0; pixel < truth.size(); ++pixel) {
      if (!shape.seen.holds(pixel / shape.width, pixel % shape.width))
        error += excess_cross_entropy(truth[pixel], predicted[row][pixel]);
    }
    by_episode[footage.episodes[row]].add(error);
  }
  std::vector<double> errors(by_episode.size());
  std::ranges::transform(by_episode, errors.begin(),
                         [](const auto& own) { return own.second.mean(); });
  return errors;
}

}  // namespace

std::optional<Decoding> decode(const Subject& subject, std::size_t steps) {
  bool pictured = false;
  double row_bytes = 0;
  EvaluationOptions trial = subject.episodes(4, 12);
  trial.sample = true;
  trial.watch = [&](const EnvRunner& runner, const Actor::Decision& decision, auto /*env_ids*/) {
    if (row_bytes > 0) return;
    const Picture picture = runner.env().picture(0);
    pictured = !picture.pixels.empty() && !shrunk(picture).pixels.empty();
    row_bytes = 12.0 * static_cast<double>((kLongestSide * kLongestSide) +
                                           (2 * decision.insides.summary.columns()));
  };
  const double length = subject.play(trial).mean_length;
  if (!pictured) return std::nullopt;
  require_memory(row_bytes * static_cast<double>(steps), "the decoder's data",
                 "Lower --decoder-steps.");

  const auto footage_of = [&](std::size_t rows, std::uint64_t stream) {
    const double wanted = static_cast<double>(rows) / length;
    const std::size_t episodes = std::max(kMinEpisodes, static_cast<std::size_t>(wanted));
    return shoot(subject, subject.episodes(episodes, stream),
                 wanted / static_cast<double>(episodes));
  };
  const Footage training = footage_of(steps, 13);
  const Footage held_out = footage_of(steps / 4, 14);
  if (training.shades.width != held_out.shades.width)
    fail("the task's pictures differ in size, so they cannot be decoded");
  const std::uint64_t seed = subject.settings.size("seed");
  Decoder with(training.remembering.view(), training.shades.view(), seed, subject.check_interrupt);
  Decoder without(training.forgetting.view(), training.shades.view(), seed,
                  subject.check_interrupt);
  const Matrix<const float> recalled = with.predict(held_out.remembering.view());
  const Matrix<const float> guessed = without.predict(held_out.forgetting.view());

  const std::vector<double> errors = hidden_errors(held_out, recalled);
  std::vector<double> leads = hidden_errors(held_out, guessed);
  Decoding result{training.episodes.size(), errors.size()};
  for (std::size_t episode = 0; episode < errors.size(); ++episode) {
    result.with_memory += errors[episode] / static_cast<double>(errors.size());
    result.without_memory += leads[episode] / static_cast<double>(errors.size());
    leads[episode] -= errors[episode];
  }
  result.interval = mean_interval(leads);
  for (std::size_t sample = 0; sample < kSamples; ++sample) {
    const std::size_t row = ((2 * sample) + 1) * recalled.rows() / (2 * kSamples);
    result.samples.push_back({painted(held_out.shape, held_out.shades.view()[row]),
                              painted(held_out.shape, recalled[row]),
                              painted(held_out.shape, guessed[row])});
  }
  return result;
}

}  // namespace peephole::study
