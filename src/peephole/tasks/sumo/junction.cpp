#include "peephole/tasks/sumo/junction.h"

#include <algorithm>
#include <limits>
#include <map>

#include "peephole/core/random.h"
#include "peephole/tasks/sumo/scenario.h"

namespace peephole {
namespace {

using sumo::Scenario;
using sumo::Site;

constexpr std::size_t kMaxSimulations = 256;
/// The reward, and max-pressure, count cars up to this many metres away, or as far as the view.
constexpr double kReach = 200;
/// In metres a second.
constexpr double kCrawl = 1;
constexpr double kLongestGreenShown = 120;
constexpr double kLongestPressedGreen = 60;

Site site_of(Scenario& scenario, const Settings& settings) {
  return Site::survey(scenario.child(), settings.text("task.id"), settings.text("task.signal"),
                      std::max(kReach, settings.real("task.distance")));
}

/// For each cell of each approach, nearest first: its cars, and those of them that stand. Then the
/// seconds of green so far, and which green it is.
class JunctionEnv final : public Env {
 public:
  JunctionEnv(const std::filesystem::path& configuration, const Settings& settings,
              std::size_t num_envs)
      : controller_(settings.text("task.controller")),
        distance_(settings.real("task.distance")),
        cells_(settings.size("task.cells")),
        interval_(settings.real("task.interval")),
        longest_(settings.real("task.seconds")),
        instances_(start(configuration, num_envs)),
        site_(site_of(*instances_[0].scenario, settings)),
        plan_(site_.phases, settings.real("task.min_green")) {
    const auto greens = static_cast<std::int64_t>(plan_.greens.size());
    if (greens < 2) {
      fail("{}: the signal {} has {} green phases, so there is nothing to choose",
           configuration.string(), site_.signal, greens);
    }
    constexpr float kAny = std::numeric_limits<float>::infinity();
    const std::size_t values = (2 * cells_ * site_.approaches.size()) + 1;
    spaces_ = {
        {Part::box(std::vector(values, -kAny), std::vector(values, kAny)), Part::discrete(greens)},
        Part::discrete(greens),
        true};
    spaces_.observation[0].path = {"0"};
    spaces_.observation[1].path = {"1"};
  }

  [[nodiscard]] const Spaces& spaces() const override { return spaces_; }
  [[nodiscard]] std::size_t num_envs() const override { return instances_.size(); }
  [[nodiscard]] Statistics statistics(std::size_t env_id) const override {
    return instances_[env_id].last;
  }

  [[nodiscard]] std::vector<Feature> features() const {
    std::vector<Feature> features;
    for (const std::string& lane : site_.approaches) {
      for (std::size_t cell = 1; cell <= cells_; ++cell) {
        const double far = distance_ * static_cast<double>(cell) / static_cast<double>(cells_);
        for (const char* what : {"cars", "standing"})
          features.push_back(
              Feature::real(fmt::format("{}_{}_{:.0f}m", what, lane, far), {0, 1, 2}));
      }
    }
    features.push_back(Feature::real("seconds_green", {0, 5, 10, 20, 40}));
    features.push_back(Feature::named("green", numerals(plan_.greens.size())));
    return features;
  }

  void reset(std::span<const std::uint64_t> seeds, Batch& batch) override {
    for (std::size_t row = 0; row < num_envs(); ++row) {
      instances_[row].random = Random(seeds[row]);
      begin(row, batch);
    }
  }

  void step(Matrix<const float> actions, Batch& batch) override {
    for (std::size_t row = 0; row < num_envs(); ++row) {
      if (batch.skip(row)) continue;
      Instance& instance = instances_[row];
      const double before = instance.scenario->now();
      advance(instance, controller_ == "max-pressure" ? most_pressed(instance)
                                                      : static_cast<std::size_t>(actions[row][0]));
      batch.rewards[row] = static_cast<float>(-losing(*instance.scenario) *
                                              (instance.scenario->now() - before) / 60);
      batch.terminated[row] = instance.scenario->busy() ? 0 : 1;
      batch.truncated[row] =
          instance.scenario->busy() && instance.scenario->now() >= instance.end ? 1 : 0;
      if (batch.ended(row)) {
        observe(instance, batch.final_observations[row]);
        begin(row, batch);
      } else {
        show(row, batch);
      }
    }
  }

 private:
  struct Instance {
    std::unique_ptr<Scenario> scenario;
    std::optional<sumo::Lights> lights;
    Random random;
    double end = 0;
    Statistics last;
  };

  static std::vector<Instance> start(const std::filesystem::path& configuration,
                                     std::size_t count) {
    if (count < 1 || count > kMaxSimulations) {
      fail(
          "each environment of a junction is a SUMO process, so ppo.envs must be from 1 to {}, not "
          "{}",
          kMaxSimulations, count);
    }
    std::vector<Instance> instances(count);
    for (std::size_t number = 0; number < count; ++number)
      instances[number].scenario = std::make_unique<Scenario>(configuration, number);
    return instances;
  }

  void begin(std::size_t row, Batch& batch) {
    Instance& instance = instances_[row];
    instance.last = instance.scenario->restart(site_, instance.random.next());
    instance.lights.emplace(plan_, instance.scenario->now());
    instance.end = instance.scenario->now() + longest_;
    if (instance.scenario->end() >= 0)
      instance.end = std::min(instance.end, instance.scenario->end());
    show(row, batch);
  }

  void advance(Instance& instance, std::size_t green) const {
    Scenario& scenario = *instance.scenario;
    const double until = std::min(scenario.now() + interval_, instance.end);
    if (controller_ != "fixed") {
      instance.lights->ask_for(green, scenario.now());
      while (const auto change = instance.lights->next_before(until)) {
        scenario.run_until(change->time);
        scenario.show(change->state);
      }
    }
    scenario.run_until(until);
  }

  /// The seconds that are being lost each second, on the road and before it.
  static double losing(const Scenario& scenario) {
    auto loss = static_cast<double>(scenario.waiting_to_enter());
    for (const Scenario::Vehicle& car : scenario.vehicles()) {
      if (!car.lane.empty() && car.speed < car.allowed_speed)
        loss += 1 - (car.speed / car.allowed_speed);
    }
    return loss;
  }

  /// The green whose ways across have the most cars before them, less those after them.
  [[nodiscard]] std::size_t most_pressed(const Instance& instance) const {
    std::vector<double> coming(site_.approaches.size());
    std::map<std::string_view, double> blocking;
    for (const Scenario::Vehicle& car : instance.scenario->vehicles()) {
      const auto stretch = site_.stretches.find(car.lane);
      if (stretch != site_.stretches.end()) ++coming[stretch->second.approach];
      if (car.speed < kCrawl) ++blocking[car.lane];
    }
    std::vector<double> pressures(plan_.greens.size());
    for (const auto& [link, approach, exit] : site_.movements) {
      // A lane's cars are shared among its ways across.
      const auto ways = std::ranges::count(site_.movements, approach, &Site::Movement::approach);
      for (std::size_t green = 0; green < pressures.size(); ++green) {
        if (sumo::is_green(plan_.greens[green].state[link]))
          pressures[green] += (coming[approach] - blocking[exit]) / static_cast<double>(ways);
      }
    }
    const std::size_t present = instance.lights->green();
    // The first car in a shared lane may want another green, and hold up its lane for ever.
    if (instance.lights->seconds_green(instance.scenario->now()) >= kLongestPressedGreen)
      pressures[present] = -std::numeric_limits<double>::infinity();
    const auto best = std::ranges::max_element(pressures);
    return *best > pressures[present] ? static_cast<std::size_t>(best - pressures.begin())
                                      : present;
  }

  void observe(const Instance& instance, std::span<float> observation) const {
    std::ranges::fill(observation, 0.0F);
    for (const Scenario::Vehicle& car : instance.scenario->vehicles()) {
      const auto stretch = site_.stretches.find(car.lane);
      if (stretch == site_.stretches.end()) continue;
      const double away = std::max(0.0, stretch->second.distance - car.position) / distance_;
      if (away >= 1) continue;
      const std::size_t cell = (stretch->second.approach * cells_) +
                               static_cast<std::size_t>(away * static_cast<double>(cells_));
      ++observation[2 * cell];
      if (car.speed < kCrawl) ++observation[(2 * cell) + 1];
    }
    observation.last(2)[0] = static_cast<float>(
        std::min(instance.lights->seconds_green(instance.scenario->now()), kLongestGreenShown));
    observation.back() = static_cast<float>(instance.lights->green());
  }

  void show(std::size_t row, Batch& batch) const {
    const Instance& instance = instances_[row];
    observe(instance, batch.observations[row]);
    std::ranges::fill(batch.masks[row],
                      instance.lights->may_change(instance.scenario->now()) ? 1 : 0);
    batch.masks[row][instance.lights->green()] = 1;
  }

  std::string controller_;
  double distance_;
  std::size_t cells_;
  double interval_;
  double longest_;
  std::vector<Instance> instances_;
  Site site_;
  sumo::SignalPlan plan_;
  Spaces spaces_;
};

}  // namespace

Task junction_task(const std::filesystem::path& configuration) {
  const std::filesystem::path path = std::filesystem::absolute(configuration).lexically_normal();
  if (!std::filesystem::is_regular_file(path)) fail("there is no file {}", configuration.string());
  if (path.string().find(',') != std::string::npos)
    fail("SUMO takes the comma in {} for the end of a name. Move the files.", path.string());
  return {
      .id = path,
      .summary = "Control one signal of a SUMO network from the cars near its stop lines",
      .parameters = {{"task.signal", "", "The signal's id, if the network has several"},
                     {"task.distance", 60.0, "How many metres before the stop lines the agent sees",
                      1, 2000},
                     {"task.cells", 3, "How many cells that is divided into, on each lane", 1, 100},
                     {"task.interval", 5.0, "Seconds between decisions", 1, 600},
                     {"task.min_green", 5.0, "The least seconds of a green that has no minDur", 1,
                      600},
                     {"task.seconds", 86'400.0,
                      "An episode is cut off here, if the scenario lasts longer", 1, 1e7},
                     {.key = "task.controller",
                      .initial = "agent",
                      .help = "Who runs the signal. With any but the agent, actions are ignored",
                      .choices = {"agent", "fixed", "max-pressure"}}},
      .preset = "junction",
      .baselines = {{"fixed", {{"task.controller", "fixed"}}},
                    {"max-pressure", {{"task.controller", "max-pressure"}}}},
      .features =
          [path](const Settings& settings) { return JunctionEnv(path, settings, 1).features(); },
      .make =
          [path](const Settings& settings, std::size_t num_envs) {
            return std::make_unique<JunctionEnv>(path, settings, num_envs);
          }};
}

}  // namespace peephole
