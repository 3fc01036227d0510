#include "peephole/policy/network.h"

#include "error_matchers.h"
#include "finite_differences.h"
#include "peephole/policy/actor.h"
#include "scratch_folder.h"

namespace peephole {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using Row = std::vector<float>;
using Flags = std::vector<std::uint8_t>;

Settings small(const Overrides& overrides) {
  Settings settings(network_settings());
  settings.set({{"net.hidden", 5},
                {"net.memory", 3},
                {"net.selected", 2},
                {"net.stack", 3},
                {"net.head", 4},
                {"net.activation", "tanh"},
                {"remember", 1}});
  settings.set(overrides);
  return settings;
}

Spaces three_reals() { return {{Part::box({-9, -9, -9}, {9, 9, 9})}, Part::box({-1}, {1})}; }

/// The value at the last of some steps of one environment, of which the first starts an episode.
float last_value(const Policy& policy, const std::vector<Row>& steps, std::size_t restart_at = 0) {
  Actor actor(policy);
  Table<float> state(1, actor.state_width());
  float value = 0;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    const Flags start = {step == 0 || step == restart_at};
    value = actor.act({{steps[step], 1, steps[step].size()}, start}, state).values[0];
  }
  return value;
}

TEST(Encoder, GivesOneHotStandardizedAndBinaryFeatures) {
  const Spaces spaces{{Part::discrete(3, -1), Part::box({-9}, {9}), Part::multi_binary(1),
                       Part::multi_discrete({2, 2})},
                      Part::discrete(2, 7)};
  const Encoder encoder(
      spaces, NetworkConfig(small({{"net.remember_action", true}, {"net.remember_reward", true}})));
  Normalizer normalizer(5);
  const Row seen = {0, 1, 0, 0, 0, 0, 99, 0, 0, 0, 0, 5, 0, 0, 0};
  normalizer.update({std::span(seen).first(10), 2, 5}, Flags{1, 0});
  normalizer.update({std::span(seen).last(5), 1, 5}, Flags{1});  // mean 3, deviation 2

  const Row observation = {1, 7, 1, 0, 1};
  Table<float> features(1, encoder.width());
  encoder.encode(normalizer, {observation, 1, 5}, features);
  EXPECT_THAT(features[0], ElementsAre(0, 0, 1, FloatNear(2, 1e-6), 1, 1, 0, 0, 1));
  EXPECT_THAT(encoder.features_of(std::vector<std::size_t>{4, 0, 4}), ElementsAre(0, 1, 2, 7, 8));

  const Row actions = {8, 8};
  Table<float> feedback(2, encoder.feedback_width());
  encoder.encode_feedback({{}, Flags{0, 1}, {actions, 2, 1}, Row{-1, -1}}, feedback);
  EXPECT_THAT(feedback.values(), ElementsAre(0, 1, FloatNear(-0.693147, 1e-6), 0, 0, 0));
}

TEST(Network, GradientsMatchFiniteDifferencesForEveryMemory) {
  constexpr std::size_t kRows = 8;
  for (const char* kind : {"none", "stack", "full", "manual", "linear"}) {
    for (const char* cell : {"lstm", "gru"}) {
      SCOPED_TRACE(testing::Message() << kind << " " << cell);
      const NetworkConfig config(small({{"memory", kind},
                                        {"net.cell", cell},
                                        {"net.remember_action", true},
                                        {"net.remember_reward", true}}));
      Network network(three_reals(), config);
      nn::Weights weights(network.layout(), Random(1));
      Random random(2);
      for (float& weight : weights.change()) weight = static_cast<float>(random.normal() / 2);
      const Table<float> observations = random_table(kRows, 3, random);
      const Table<float> feedback = random_table(kRows, 1, random);
      const Table<float> state = random_table(2, network.state_width(), random);
      const Table<float> to_parameters = random_table(kRows, 2, random);
      const Table<float> to_values = random_table(1, kRows, random);
      const Flags starts = {0, 1, 0, 0, 1, 0, 0, 0};
      const auto loss = [&] {
        Table<float> spent = state;
        const Network::Outputs outputs = network.forward(
            weights, Normalizer(3), {observations, starts, feedback, feedback.values()}, spent);
        return dot(outputs.parameters.values(), to_parameters.values()) +
               dot(outputs.values, to_values[0]);
      };
      loss();
      Row gradients(network.layout().size(), 99);
      network.backward(weights, Table<float>(to_parameters), Table<float>(to_values)[0], gradients);
      expect_weight_gradients(network.layout(), weights, gradients, loss);
    }
  }
}

TEST(Network, EachMemoryKeepsJustWhatItShould) {
  const Row blank = {0, 0, 0};
  const auto recalls = [&](const char* kind, const Row& first, std::size_t gap,
                           std::size_t restart_at = 0) {
    const Policy policy(three_reals(), small({{"memory", kind}}), 1);
    std::vector<Row> steps(gap + 1, blank);
    const float without = last_value(policy, steps, restart_at);
    steps[0] = first;
    return last_value(policy, steps, restart_at) != without;
  };
  EXPECT_TRUE(recalls("none", {1, 0, 0}, 0));
  EXPECT_FALSE(recalls("none", {1, 1, 1}, 1));
  EXPECT_TRUE(recalls("stack", {1, 0, 0}, 2));
  EXPECT_FALSE(recalls("stack", {1, 1, 1}, 3));
  EXPECT_TRUE(recalls("manual", {1, 0, 0}, 0));
  EXPECT_TRUE(recalls("manual", {0, 1, 0}, 5));
  EXPECT_FALSE(recalls("manual", {1, 0, 1}, 1));
  EXPECT_TRUE(recalls("linear", {0, 0, 1}, 5));
  EXPECT_TRUE(recalls("full", {1, 0, 0}, 5));
  for (const char* kind : {"stack", "full", "manual", "linear"}) {
    EXPECT_FALSE(recalls(kind, {1, 1, 1}, 2, /*restart_at=*/1)) << kind;
  }
}

TEST(Policy, ActsTheSameAfterSavingAndLoading) {
  const ScratchFolder folder;
  const std::vector<Row> steps = {{1, 2, 3}, {-1, 0, 4}, {2, 2, 0}};
  for (const char* kind : {"none", "stack", "full", "manual", "linear"}) {
    Policy policy(three_reals(), small({{"memory", kind}, {"net.cell", "gru"}}), 5);
    const float unnormalized = last_value(policy, steps);
    const Row seen = {1, 2, 3, 4, 6, 8};
    policy.observe({seen, 2, 3}, Flags{1, 1});
    policy.save(folder / kind);
    EXPECT_NE(last_value(policy, steps), unnormalized);
    EXPECT_EQ(last_value(Policy::load(folder / kind), steps), last_value(policy, steps));
  }
}

TEST(Policy, BadChoicesOfInputsOrSizesAreRefused) {
  const auto make = [](const Overrides& overrides) {
    return [overrides] { return Policy(three_reals(), small(overrides), 0); };
  };
  EXPECT_THAT(make({{"memory", "manual"}, {"remember", 3}}),
              fails_with("--remember 3", "(0 to 2)"));
  EXPECT_THAT(make({{"memory", "manual"}, {"remember", ""}}), fails_with("--remember"));
  EXPECT_THAT(make({{"net.memory", 1'000'000}}), fails_with("GB of memory", "net.memory"));
}

TEST(Actor, RefusesWhatItCouldNotReadSafely) {
  const Policy policy({{Part::discrete(3)}, Part::discrete(2, 5)},
                      small({{"net.remember_action", true}}), 0);
  Actor actor(policy);
  const auto act = [&](const Row& observation, std::uint8_t start, const Flags& mask) {
    return [=, &actor] {
      Table<float> state(1, actor.state_width());
      return actor
          .act({{observation, 1, observation.size()}, {&start, 1}, {mask, 1, mask.size()}}, state)
          .actions[0][0];
    };
  };
  EXPECT_EQ(act({2}, 1, {0, 1})(), 6);
  EXPECT_THAT(act({3}, 1, {}), fails_with("value 0 is 3"));
  EXPECT_THAT(act({0, 0}, 1, {}), fails_with("(1, 2) where (1, 1)"));
  EXPECT_THAT(act({0}, 1, {0, 0}), fails_with("no legal action"));
  EXPECT_THAT(act({0}, 0, {}), fails_with("the state is not"));
}

}  // namespace
}  // namespace peephole
