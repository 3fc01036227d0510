// Times acting and updating on recorded frames, with no emulator. benchmarks/pixels.py runs it:
//
//     replay FRAMES SIDE ACTIONS [KEY=VALUE]...
//
// FRAMES holds a rollout of square grey images, as bytes, one environment after another.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <numeric>

#include "peephole/core/error.h"
#include "peephole/core/files.h"
#include "peephole/core/memory.h"
#include "peephole/ppo/advantages.h"
#include "peephole/ppo/collector.h"
#include "peephole/ppo/learner.h"
#include "peephole/run/configuration.h"

namespace {

using namespace peephole;

/// Shows the same frames whatever the actions, and pays for action 0.
class Recording final : public Env {
 public:
  Recording(Spaces spaces, std::string frames, std::size_t num_envs)
      : spaces_(std::move(spaces)), frames_(std::move(frames)), num_envs_(num_envs) {}
  [[nodiscard]] const Spaces& spaces() const override { return spaces_; }
  [[nodiscard]] std::size_t num_envs() const override { return num_envs_; }
  void reset(std::span<const std::uint64_t> /*seeds*/, Batch& batch) override { show(batch); }
  void step(Matrix<const float> actions, Batch& batch) override {
    for (std::size_t env_id = 0; env_id < num_envs_; ++env_id)
      batch.rewards[env_id] = actions[env_id][0] == 0 ? 0.01F : 0;
    show(batch);
  }

 private:
  void show(Batch& batch) {
    const std::size_t size = batch.observations.columns();
    const std::size_t each = frames_.size() / num_envs_;
    for (std::size_t env_id = 0; env_id < num_envs_; ++env_id) {
      std::ranges::transform(std::span(frames_).subspan((env_id * each) + (shown_ % each), size),
                             batch.observations[env_id].begin(),
                             [](unsigned char pixel) { return pixel; });
    }
    shown_ += size;
  }

  Spaces spaces_;
  std::string frames_;
  std::size_t num_envs_;
  std::size_t shown_ = 0;
};

template <typename Work>
double median_milliseconds(const Work& work) {
  work();
  std::array<double, 3> times{};
  for (double& time : times) {
    const auto began = std::chrono::steady_clock::now();
    work();
    time =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began).count();
  }
  std::ranges::sort(times);
  return times[1];
}

/// The part of each layer's patches that are distinct, in one thread's share of a minibatch.
std::vector<double> distinct_parts(const Policy& policy, const Rollout& rollout,
                                   std::size_t count) {
  std::vector<std::size_t> sequences(rollout.states.rows());
  std::iota(sequences.begin(), sequences.end(), 0);
  Random().shuffle(std::span(sequences));
  Minibatch batch(policy.spaces(), rollout, count);
  batch.gather(rollout, std::span(sequences).first(count));
  nn::Layout layout;
  const nn::Convolutions::Shape shape = cnn_shape(policy.spaces(), policy.config()).value();
  nn::Convolutions cnn(layout, "cnn", shape, nn::Precision::kF32);
  cnn.forward(nn::Weights(layout, Random()), batch.pixels);
  std::vector<double> parts(shape.filters.size());
  for (std::size_t layer = 0; layer < parts.size(); ++layer) {
    parts[layer] = static_cast<double>(cnn.patches().count(layer)) /
                   static_cast<double>(cnn.patches().numbers(layer).values().size());
  }
  return parts;
}

void run(const std::vector<std::string>& arguments) {
  Overrides overrides;
  for (const std::string& argument : std::span(arguments).subspan(3)) {
    overrides.emplace_back(argument.substr(0, argument.find('=')),
                           argument.substr(argument.find('=') + 1));
  }
  const Settings settings = configure({}, overrides);
  const PpoConfig config(settings);
  const std::size_t side = std::stoul(arguments[1]);
  const Spaces spaces{{Part::image({side, side})}, Part::discrete(std::stol(arguments[2]))};
  std::string frames = read_file(arguments[0], static_cast<std::size_t>(available_memory()));
  if (frames.size() != config.envs * config.horizon * side * side)
    fail("the frames are not one rollout");

  Policy policy(spaces, settings, 0);
  Rollout rollout(spaces, config, policy.backend(Backend::Purpose::kActing)->state_width(),
                  policy.spec().input.frames);
  std::vector<std::unique_ptr<Env>> envs;
  envs.push_back(std::make_unique<Recording>(spaces, std::move(frames), config.envs));
  Collector collector(policy, std::move(envs));
  collector.restart(0);
  const double act = median_milliseconds([&] { collector.fill(rollout, 0); });

  estimate_advantages(rollout, config.gamma, config.lambda);
  const std::size_t threads = settings.size("threads");
  Learner learner(policy, config, rollout, threads);
  Random random;
  const double update = median_milliseconds([&] { learner.update(rollout, 0, random); });
  const std::size_t minibatches = config.epochs * config.envs * config.horizon / config.minibatch;
  fmt::print(
      "{{\"act\": {}, \"update\": {}, \"distinct\": [{}]}}\n",
      act / static_cast<double>(config.horizon), update / static_cast<double>(minibatches),
      fmt::join(distinct_parts(policy, rollout, config.sequences_per_minibatch() / threads), ", "));
}

}  // namespace

int main(int count, char** words) try {
  if (count < 4) fail("usage: replay FRAMES SIDE ACTIONS [KEY=VALUE]...");
  run({words + 1, words + count});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 2;
}
