// Uses what the public headers of release 0.1 expose beyond the examples, by the names that it had
// there. This file is frozen: if it fails to compile or to pass, so does a user's program.
//
//     api MODEL.pomdp NEW_FOLDER
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <source_location>
#include <type_traits>

#include "peephole/audit/audit.h"
#include "peephole/core/error.h"
#include "peephole/core/toml.h"
#include "peephole/env/copies.h"
#include "peephole/policy/actor.h"
#include "peephole/ppo/player.h"
#include "peephole/refine/refine.h"
#include "peephole/run/agent.h"
#include "peephole/run/configuration.h"
#include "peephole/tasks/builtin.h"
#include "peephole/tasks/pomdp/model_task.h"
#ifdef PEEPHOLE_HAS_SUMO
#include "peephole/tasks/sumo/controller.h"
#include "peephole/tasks/sumo/traffic.h"
#endif

// Outside any namespace of the library, so that its new names cannot clash with these.
namespace user {

namespace ph = peephole;
namespace nn = peephole::nn;
using ph::Matrix;

int failures = 0;

void check(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "api.cpp, line %u: the check failed\n", where.line());
  ++failures;
}

bool refused(const std::function<void()>& call) {
  try {
    call();
  } catch (const ph::Error&) {
    return true;
  }
  return false;
}

ph::Task builtin(std::string_view id) { return ph::find_task(ph::builtin_tasks(), id); }

/// Two updates of 16 steps each.
ph::Overrides small(const ph::Overrides& more = {}) {
  ph::Overrides all = {{"steps", 32},      {"threads", 1},      {"ppo.envs", 2},
                       {"ppo.horizon", 8}, {"ppo.sequence", 4}, {"memory", "full"},
                       {"net.memory", 3},  {"net.hidden", 5},   {"net.cell", "gru"}};
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

/// Counts to 3 and pays its action, of which 0 is illegal.
class Counter {
 public:
  [[nodiscard]] static ph::Spaces spaces() {
    return {{ph::Part::box({0}, {3})}, ph::Part::discrete(3)};
  }
  void reset(ph::Random& /*random*/) { count_ = 0; }
  ph::Outcome step(std::span<const float> action, ph::Random& /*random*/) {
    return {action[0], ++count_ == 3, false};
  }
  void observe(std::span<float> observation) const { observation[0] = static_cast<float>(count_); }
  void mask(std::span<std::uint8_t> legal) const { legal[0] = 0, legal[1] = legal[2] = 1; }
  void list_state(ph::StateWords& state) { state.whole(count_, 0, 3); }
  [[nodiscard]] ph::Picture picture() const { return ph::Picture::filled(1, 1 + count_, {}); }

 private:
  int count_ = 0;
};
static_assert(ph::TaskCopy<Counter> && !ph::TaskCopy<int>);
static_assert(ph::MasksActions<Counter> && ph::ListsState<Counter> && ph::Draws<Counter>);

void copies_of_a_task() {
  ph::Copies<Counter> env(Counter(), 2, 0.5);
  check(env.copies() == 2 && env.discount() == 0.5 && env.spaces().mask_width() == 3);
  ph::Batch batch(env.spaces(), env.copies());
  env.reset(std::array<std::uint64_t, 2>{1, 2}, batch);
  ph::Table<float> actions(2, 1);
  actions[0][0] = 1, actions[1][0] = 2;
  env.step(actions, batch);
  check(batch.rewards[1] == 2 && batch.masks[0][0] == 0 && env.picture(0).width == 2);
  const std::vector<std::uint64_t> saved = env.save(0);
  env.step(actions, batch);
  env.restore(0, saved);
  env.step(actions, batch);
  check(!batch.ended(0) && batch.observations[0][0] == 2);
  check(batch.terminated[1] == 1 && batch.truncated[1] == 0 && batch.lost_life[1] == 0);
  check(batch.final_observations[1][0] == 3 && batch.observations[1][0] == 0);

  const std::unique_ptr<ph::Env> made = ph::make_copies(Counter(), 5, 0.25);
  check(made->copies() == 5 && made->discount() == 0.25);
  const ph::Task maze = builtin("tmaze");
  check(maze.make(ph::configure(maze, {}), 7)->copies() == 7);
}

/// Episodes of one step, which pays `pay`.
class Payer final : public ph::Env {
 public:
  Payer(std::size_t count, float pay) : count_(count), pay_(pay) {}
  [[nodiscard]] const ph::Spaces& spaces() const override { return spaces_; }
  [[nodiscard]] std::size_t copies() const override { return count_; }
  [[nodiscard]] bool resets_on_next_step() const override { return false; }
  [[nodiscard]] double discount() const override { return 1; }
  [[nodiscard]] ph::Statistics statistics(std::size_t /*copy*/) const override {
    return {{"tip", 7}};
  }
  void reset(std::span<const std::uint64_t> /*seeds*/, ph::Batch& batch) override {
    std::ranges::fill(batch.observations.values(), 0);
  }
  void step(Matrix<const float> /*actions*/, ph::Batch& batch) override {
    std::ranges::fill(batch.rewards, pay_);
    std::ranges::fill(batch.terminated, 1);
  }

 private:
  ph::Spaces spaces_{{ph::Part::discrete(2)}, ph::Part::multi_binary(2)};
  std::size_t count_;
  float pay_;
};

void own_env_and_run_folder(const std::filesystem::path& folder) {
  const ph::Task task{.id = "payer",
                      .summary = "Pays.",
                      .parameters = {{"task.pay", 1.0, "The reward.", 0, 9}},
                      .open_parameters = false,
                      .threaded = true,
                      .defaults = {{"ppo.gamma", 0.5}},
                      .make = [](const ph::Settings& settings, std::size_t copies) {
                        return std::make_unique<Payer>(copies, settings.real("task.pay"));
                      }};
  {
    ph::Agent agent = ph::Agent::start(task, small({{"task.pay", 4}}), folder);
    const ph::Observer stop = [](const ph::Report& report) { return report.progress.updates < 1; };
    const ph::Progress progress = agent.learn(stop).progress;
    check(progress.steps == 16 && progress.episodes == 16 && progress.mean_return == 4);
    check(progress.mean_length == 1 && progress.update.learning_rate > 0);
    check(agent.report().json_line().find("\"mean_return\"") != std::string::npos);
  }
  check(ph::RunFolder::holds_a_run(folder) && ph::task_id(ph::stored_settings(folder)) == "payer");
  check(ph::Agent::resume(task, {}, folder).learn(48).progress.updates == 3);
  const ph::Agent agent = ph::Agent::load(task, {}, folder);
  check(agent.report().progress.steps == 48 && agent.settings().real("ppo.gamma") == 0.5);

  const ph::Evaluation result = ph::evaluate(agent.policy(), std::make_unique<Payer>(3, 2), {6});
  check(result.returns == std::vector<double>(6, 2) && result.interval[0] == 2);
  check(result.statistics.at("tip") == std::vector<double>(6, 7));
}

void settings_and_toml() {
  const ph::Setting width{"width", 3, "How wide.", 1, 9};
  const ph::Setting shade{"shade", "red", "Its colour.", 0, 0, {"red", "blue"}};
  const ph::Setting sizes{.key = "a.sizes", .initial = ph::Integers{1}, .help = "", .low = 1};
  check(width.key == "width" && width.initial == ph::Value(3) && width.help == "How wide.");
  check(width.low == 1 && width.high == 9 && shade.choices.size() == 2);
  check(shade.allowed().find("blue") != std::string::npos);

  ph::Settings settings({width, shade, sizes});
  settings.set(ph::parse_toml("width = 9\nshade = 'blue'\n[a]\nsizes = '2-3'", "the text"));
  check(settings.integer("width") == 9 && settings.text("shade") == "blue");
  check(settings.sizes("a.sizes") == std::vector<std::size_t>{2, 3});
  check(refused([&] { settings.set("width", 10); }));
  check(refused([&] { settings.set("shade", "green"); }));
  check(ph::parse_toml(ph::to_toml(settings.values()), "").size() == 3);
  check(ph::toml_text(settings.value("a.sizes")) == "[2, 3]");
  check(ph::nearest("widht", std::vector<std::string>{"shade", "width"}) == "width");
  check(refused([] { ph::fail("{} went wrong", 1); }));
  static_assert(std::is_base_of_v<std::runtime_error, ph::Interrupted>);

  const ph::Task maze = builtin("tmaze");
  check(std::ranges::count(ph::declared_settings(maze), "task.length", &ph::Setting::key) == 1);
  const ph::Settings chosen = ph::configure(maze, {{"ppo.gamma", 0.5}});
  const ph::Settings again = ph::configure(maze, ph::parse_toml(ph::config_text(chosen), ""));
  check(ph::fixed_difference(chosen, again).empty());
  check(ph::fixed_difference(chosen, ph::configure(maze, {})).starts_with("ppo.gamma"));
}

void network_config() {
  ph::Settings settings(ph::network_settings());
  settings.set(ph::parse_toml(R"(
      memory = "attention"
      remember = [1]
      [net]
      cell = "gru"
      activation = "tanh"
      precision = "f32"
      hidden = [5, 6]
      head = [7]
      memory = 3
      selected = 2
      stack = 4
      filters = [2]
      kernels = [4]
      strides = [2]
      attention_heads = 2
      attention_units = 9
      attention_position = "moments"
      timescale = 16.0
      log_deviation = -1.0
      remember_action = true
      remember_reward = false
      normalize = true
      fill_black = true)",
                              "the text"));
  const ph::Spaces spaces{{ph::Part::image({8, 10})}, ph::Part::discrete(2)};
  const ph::NetworkConfig config(settings, spaces);
  using Sizes = std::vector<std::size_t>;
  check(config.kind == ph::MemoryKind::kAttention && ph::memory_name(config.kind) == "attention");
  const nn::Cell cell = config.cell;
  check(cell == nn::Cell::kGru && cell != nn::Cell::kLstm && config.has_cell());
  check(config.activation == nn::Activation::kTanh && config.precision == nn::Precision::kF32);
  check(config.device == "cpu" && config.encoder.empty() && config.native());
  check(config.remember == Sizes{1} && config.hidden == Sizes{5, 6} && config.head == Sizes{7});
  check(config.memory == 3 && config.selected == 2 && config.stack == 4 && config.frames() == 1);
  check(config.timescale == 16 && config.log_deviation == -1 && config.normalize);
  check(config.remember_action && !config.remember_reward && config.fill_black);
  check(config.cnn.image.width == 10 && config.cnn.filters == Sizes{2});
  check(config.cnn.kernels == Sizes{4} && config.cnn.strides == Sizes{2});
  check(config.attention.heads == 2 && config.attention.units == 9);
  check(config.attention.position == nn::Position::kMoments);
  check(ph::position_name(nn::Position::kCode) == "code");
  using enum ph::MemoryKind;
  std::string names;
  for (const auto kind : {kNone, kStack, kFull, kManual, kLinear}) names += ph::memory_name(kind);
  check(names == "nonestackfullmanuallinear");

  // The map is 3 x 4, and each head's weights over it sum to 1.
  const ph::Policy policy(spaces, settings, 0);
  ph::Actor actor(policy);
  ph::Table<float> frame(1, 80), state(1, actor.state_width());
  const std::uint8_t start = 1;
  const ph::Engine::Insides insides = actor.act({frame, {&start, 1}}, state).insides;
  float total = 0;
  for (const float weight : insides.attention[0]) total += weight;
  check(insides.attention.columns() == 24 && std::abs(total - 2) < 1e-4);
  check(insides.summary.columns() == 3 + 6 && policy.config().cell == nn::Cell::kGru);
}

void acting_and_watching() {
  const ph::Policy policy(ph::make_copies(Counter(), 1)->spaces(),
                          ph::configure(builtin("tmaze"), small()), 0);
  ph::Actor actor(policy);
  ph::Table<float> observations(1, 1), state(1, actor.state_width());
  ph::Table<std::uint8_t> masks(1, 3);
  observations[0][0] = 2, masks[0][2] = 1;
  const std::uint8_t start = 1;
  const float reward = 0;
  const ph::Situation situation{
      .observations = observations, .starts = {&start, 1}, .masks = masks, .rewards = {&reward, 1}};
  const float value = actor.values(situation, state)[0];
  ph::Random random(1);
  const ph::Actor::Decision decision = actor.act(situation, state, {&random, 1});
  check(decision.actions[0][0] == 2 && decision.choices[0][0] == 2 && decision.values[0] == value);
  check(std::abs(decision.log_probabilities[0]) < 1e-6 && decision.parameters.columns() == 3);
  check(decision.observations[0][0] == 2 && decision.pixels.empty());
  check(decision.insides.features.columns() == 1 && decision.insides.attention.empty());
  actor.withhold({ph::Withheld{.feature = 0, .value = 1}});
  const float withheld_value = actor.act_unchecked(situation, state, {}).values[0];
  check(withheld_value != value);

  // With its one input withheld, the first step of an episode looks as that one did.
  std::vector<float> seen;
  ph::EvaluationOptions options{.episodes = 2, .seed = 3, .sample = true, .max_steps = 9};
  options.withheld = {{0, 1}};
  options.watch = [&](const ph::Player& player, const ph::Actor::Decision& made,
                      std::span<const std::size_t> counted) {
    check(player.copies() == 2 && player.env().copies() == 2 && player.first() == 0);
    check(counted.size() == 2 && !player.idle(0) && player.state().rows() == 2);
    const ph::Situation now = player.situation();
    check(now.observations[0][0] == player.batch().observations[0][0]);
    if (now.starts[0] != 0) check(std::abs(made.values[0] - withheld_value) < 1e-5);
    seen.push_back(now.observations[0][0]);
  };
  check(ph::evaluate(policy, ph::make_copies(Counter(), 2), options).mean_length == 3);
  check(seen == std::vector<float>{0, 1, 2});

  ph::Player player(policy, ph::make_copies(Counter(), 1), 0);
  player.restart(0);
  player.step(player.decide(false).actions);
  check(player.episode_length(0) == 1 && player.episode_return(0) >= 1 && player.savable());
}

struct Calls {
  int floats = 0, doubles = 0, broadcasts = 0, forwards = 0, backwards = 0, withheld = 0;
};

/// Rank 0 of two processes, of which the other has the same values.
class Twins final : public ph::Peers {
 public:
  explicit Twins(Calls& calls) : calls_(&calls) {}
  [[nodiscard]] std::size_t rank() const override { return 0; }
  [[nodiscard]] std::size_t size() const override { return 2; }
  void sum(std::span<float> values) const override {
    ++calls_->floats;
    for (float& value : values) value *= 2;
  }
  void sum(std::span<double> values) const override {
    ++calls_->doubles;
    for (double& value : values) value *= 2;
  }
  void broadcast(std::span<std::byte> /*bytes*/) const override { ++calls_->broadcasts; }

 private:
  Calls* calls_;
};

void own_peers(const std::filesystem::path& folder) {
  Calls calls;
  ph::Runtime runtime;
  check(runtime.peers->size() == 1 && ph::Peers::alone().rank() == 0);
  runtime.peers = std::make_shared<Twins>(calls);
  const ph::Progress progress =
      ph::Agent::start(builtin("tmaze"), small(), folder, runtime).learn().progress;
  check(progress.steps == 32 && progress.updates == 1);
  check(calls.floats > 0 && calls.doubles > 0 && calls.broadcasts > 0);

  std::array<double, 1> own = {3};
  runtime.peers->sum(std::span<double>(own));
  check(own[0] == 6 && runtime.peers->gathered(own).size() == 2);
  check(runtime.peers->leaders("text") == "text");
}

/// Counts its calls, and passes them on.
class Relay final : public ph::Engine {
 public:
  Relay(std::unique_ptr<ph::Engine> inner, Calls& calls)
      : inner_(std::move(inner)), calls_(&calls) {}
  [[nodiscard]] const nn::Layout& layout() const override { return inner_->layout(); }
  [[nodiscard]] std::size_t state_width() const override { return inner_->state_width(); }
  [[nodiscard]] double bytes_per_row() const override { return inner_->bytes_per_row(); }
  Outputs forward(const nn::Weights& weights, const ph::Normalizer& normalizer,
                  const ph::Inputs& inputs, Matrix<float> state) override {
    ++calls_->forwards;
    const Outputs outputs = inner_->forward(weights, normalizer, inputs, state);
    const Insides insides = outputs.insides;
    return {.parameters = outputs.parameters, .values = outputs.values, .insides = insides};
  }
  void backward(const nn::Weights& weights, Matrix<float> parameter_gradient,
                std::span<float> value_gradient, std::span<float> gradients) override {
    ++calls_->backwards;
    inner_->backward(weights, parameter_gradient, value_gradient, gradients);
  }
  void withhold(std::vector<ph::Withheld> withheld) override {
    calls_->withheld += static_cast<int>(withheld.size());
    inner_->withhold(std::move(withheld));
  }

 private:
  std::unique_ptr<ph::Engine> inner_;
  Calls* calls_;
};

void own_engine(const std::filesystem::path& file) {
  Calls calls;
  const ph::EngineMaker maker = [&](const ph::Spaces& spaces, const ph::NetworkConfig& config,
                                    ph::Engine::Purpose purpose) -> std::unique_ptr<ph::Engine> {
    check(!config.native() && config.device == "torch");
    ph::NetworkConfig native = config;
    native.device = "cpu";
    return std::make_unique<Relay>(ph::make_engine(spaces, native, purpose, {}), calls);
  };
  const ph::Task maze = builtin("tmaze");
  ph::Agent plain(maze, small());
  ph::Agent relayed(maze, small({{"device", "torch"}}), {.foreign = maker});
  plain.learn();
  relayed.learn();
  check(calls.forwards > 0 && calls.backwards > 0);
  check(std::ranges::equal(plain.policy().weights().values(), relayed.policy().weights().values()));

  relayed.policy().save(file);
  const ph::Policy policy = ph::Policy::load(file, "torch", maker);
  const std::unique_ptr<ph::Engine> engine = policy.engine(ph::Engine::Purpose::kActing);
  check(dynamic_cast<Relay*>(engine.get()) != nullptr && engine->state_width() == 3);
  check(engine->layout().size() == policy.layout().size());
  ph::Actor(policy).withhold({{0, 1}, {1, 0}});
  check(calls.withheld == 2);
  check(refused([&] {
    (void)ph::make_engine(policy.spaces(), policy.config(), ph::Engine::Purpose::kLearning, {});
  }));
}

void model_files(const std::filesystem::path& path) {
  check(ph::pomdp::names_a_model("a.POMDP") && !ph::pomdp::names_a_model("tmaze"));
  const ph::Task task = ph::pomdp::model_task(path);
  check(task.make(ph::configure(task, {}), 1)->discount() == 0.9);

  // One state that pays 1 for ever.
  ph::pomdp::Model model{
      .discount = 0.5, .states = {"s"}, .actions = {"a", "b"}, .observations = {"o"}};
  model.start = ph::pomdp::Chances{{0}, {1}};
  model.transitions = model.sights = ph::pomdp::ChanceTable{1, {0, 0}, {model.start}};
  constexpr std::uint32_t kEvery = ph::pomdp::kEvery;
  model.rewards.set({kEvery, kEvery, kEvery, kEvery}, 1);
  check(model.expected_reward(1, 0) == 1 && model.start.chance(0) == 1);
  check(std::abs(ph::pomdp::state_visible_value(model, 10) - 2) < 1e-3);
  check(ph::pomdp::model_task(model, "one").id == "one");
}

void auditing() {
  // Sending pays 1 in the rain, and costs 1 otherwise, so knowing of the rain is worth 0.5.
  ph::audit::Records records{.columns = {{"sent"}, {"steps"}, {"rain"}}, .sources = {{"log", 600}}};
  ph::Random random(0);
  for (int row = 0; row < 600; ++row) {
    const double sent = random.chance(0.5), rain = random.chance(0.5);
    records.columns[0].values.push_back(sent);
    records.columns[1].values.push_back((sent * ((2 * rain) - 1)) + random.normal());
    records.columns[2].values.push_back(rain);
  }
  check(records.rows() == 600 && records.column("rain").kind == ph::audit::Column::Kind::kNumber);
  const ph::audit::Options options{
      .action = "sent", .reward = "steps", .constant_propensity = 0.5, .seed = 1, .threads = 1};
  const ph::audit::Result result = ph::audit::run(records, options, [] {});
  check(result.verdict == "add" && result.decisions == 600);
  const ph::audit::Finding& finding = result.findings.at(0);
  check(finding.feature == "rain" && finding.kind == "column" && finding.significant);
  check(std::abs(finding.gain - 0.5) < 0.2 && finding.interval[0] > 0);
  const ph::audit::Rule& rule = finding.rules.at(0);
  check(rule.sides[0].action != rule.sides[1].action);
}

void refining() {
  std::size_t episodes = 0, proposals = 0;
  const ph::refine::Designer designer =
      [&](const ph::refine::Proposal& proposal) -> std::optional<ph::refine::Question> {
    ++proposals;
    check(!proposal.observation.empty() && !proposal.examples.empty());
    return ph::refine::simulated_designer(proposal);
  };
  const ph::refine::Observer observer = [&](std::span<const double> returns) {
    episodes = returns.size();
  };
  const ph::refine::Result result = ph::refine::run(
      builtin("cheese-maze"), {{"episodes", 100}, {"threads", 1}}, designer, observer);
  check(episodes == 100 && result.returns.size() == 100 && result.proposals == proposals);
  check(!result.splits.at(0).question.empty() && result.final_return > 0);
  const ph::refine::Rule& rule = result.rules.at(0);
  check(rule.chances.size() == result.actions.size());
  const auto again = ph::refine::Result::from_json(result.to_json(), "the text");
  check(again.text(again.rules.at(0)) == result.text(rule));
}

#ifdef PEEPHOLE_HAS_SUMO
void traffic() {
  const ph::Task task = ph::traffic_task();
  check(task.id == "traffic" && task.make(ph::configure(task, {}), 1)->copies() == 1);

  // A signal that is yellow can only go on to the other approach.
  ph::sumo::Road road;
  road.signal = ph::sumo::Signal{ph::sumo::Approach::kTop, 1};
  const ph::sumo::Search search{.horizon = 10, .beam = 2};
  check(ph::sumo::control(road, ph::sumo::Loop(), search) == ph::sumo::Approach::kLeft);
}
#endif

}  // namespace user

int main(int count, char** words) {
  if (count != 3) return 2;
  const std::filesystem::path folder = words[2];
  user::copies_of_a_task();
  user::own_env_and_run_folder(folder / "payer");
  user::settings_and_toml();
  user::network_config();
  user::acting_and_watching();
  user::own_peers(folder / "twins");
  user::own_engine(folder / "relayed.safetensors");
  user::model_files(words[1]);
  user::auditing();
  user::refining();
#ifdef PEEPHOLE_HAS_SUMO
  user::traffic();
#endif
  return user::failures == 0 ? 0 : 1;
}
