#include "peephole/tasks/dead_time.h"

#include <algorithm>
#include <cmath>

#include "peephole/env/rough_normal.h"
#include "peephole/env/vector_env.h"
#include "peephole/tasks/sensors.h"

namespace peephole {
namespace {

// Temperatures are in degrees. The state holds their differences from the operating point.
constexpr double kOperatingPoint = 60;
/// What a valve at 1 adds in the end.
constexpr double kValveGain = 20;
/// The share of the way to its final value that the process covers in a step.
constexpr double kLagRate = 0.2;
constexpr double kMaxLoad = 10;
constexpr double kMaxSetpoint = 5;
/// At each step, of a new load and, apart from that, of a new setpoint.
constexpr double kChangeProbability = 0.005;
constexpr double kMeasurementNoise = 0.1;
constexpr double kMaxNoise = kMeasurementNoise * kRoughNormalBound;
constexpr double kMaxMeasured = kValveGain + kMaxLoad + kMaxNoise;
constexpr std::size_t kDeadTimeSteps = 400;

double lagged(double value, double target) { return value + (kLagRate * (target - value)); }

Sensors dead_time_sensors(const Settings& settings) {
  const auto signal = [](const char* name, double centre, double usual, double most) {
    return Sensors::Signal{Feature::real(name, centre - usual, centre + usual, 8), centre - most,
                           centre + most};
  };
  return {settings.size("task.sensors"),
          /*layout_seed=*/1,
          {signal("measurement", kOperatingPoint, kMaxLoad, kMaxMeasured),
           signal("setpoint", kOperatingPoint, kMaxSetpoint, kMaxSetpoint)},
          {signal("disturbance", 0, kMaxLoad, kMaxLoad),
           signal("coming_response", 0, kValveGain, kValveGain)},
          settings.flag("task.reveal")};
}

/// The process is linear, so the responses to the valve and to the load are kept apart and added.
class DeadTime {
 public:
  explicit DeadTime(const Settings& settings)
      : scripted_(settings.text("task.controller") == "smith"),
        sensors_(dead_time_sensors(settings)),
        responses_(settings.size("task.delay") + 1) {}

  [[nodiscard]] Spaces spaces() const { return {{sensors_.space()}, Part::box({-1}, {1})}; }

  void reset(Random& random) {
    steps_ = 0;
    std::ranges::fill(responses_, 0);
    disturbance_ = load_ = random.uniform(-kMaxLoad, kMaxLoad);
    setpoint_ = random.uniform(-kMaxSetpoint, kMaxSetpoint);
    noise_ = kMeasurementNoise * rough_normal(random);
    sensors_.reset(random);
  }

  Outcome step(std::span<const float> action, Random& random) {
    const double valve = std::clamp<double>(scripted_ ? smith_predictor() : action[0], -1, 1);
    // The place of the present response is free for the one that is a dead time after the next.
    responses_[steps_ % responses_.size()] = lagged(coming_response(), kValveGain * valve);
    ++steps_;
    disturbance_ = lagged(disturbance_, load_);
    const double error = response() + disturbance_ - setpoint_;

    if (random.chance(kChangeProbability)) load_ = random.uniform(-kMaxLoad, kMaxLoad);
    if (random.chance(kChangeProbability)) setpoint_ = random.uniform(-kMaxSetpoint, kMaxSetpoint);
    noise_ = kMeasurementNoise * rough_normal(random);
    sensors_.step();
    return {.reward = static_cast<float>(-std::abs(error)), .truncated = steps_ == kDeadTimeSteps};
  }

  void observe(std::span<float> observation) const {
    sensors_.observe({kOperatingPoint + measured(), kOperatingPoint + setpoint_, disturbance_,
                      coming_response()},
                     observation);
  }

  /// The temperature from now, at the left, to a dead time ahead if the disturbance stays as it is.
  /// The setpoint is the green line.
  [[nodiscard]] Picture render() const {
    constexpr std::size_t kHeight = 128;
    constexpr std::size_t kWidth = 208;
    const auto row = [](double value) {
      return static_cast<std::size_t>((1 - (value / kMaxMeasured)) * (kHeight - 2) / 2);
    };
    Picture picture = Picture::filled(kHeight, kWidth, {240, 245, 250});
    picture.paint({row(setpoint_), 0, 2, kWidth}, {60, 170, 90});
    for (std::size_t column = 0; column < kWidth; ++column) {
      const double ahead = response(column * responses_.size() / kWidth);
      picture.paint({row(ahead + disturbance_), column, 2, 1}, {230, 160, 30});
    }
    picture.paint({row(measured()), 0, kHeight, 8}, {40, 90, 200});
    return picture;
  }

  void list_state(StateWords& state) {
    state.whole(steps_, 0, kDeadTimeSteps - 1);
    state.real(setpoint_, -kMaxSetpoint, kMaxSetpoint);
    state.real(load_, -kMaxLoad, kMaxLoad);
    state.real(disturbance_, -kMaxLoad, kMaxLoad);
    state.real(noise_, -kMaxNoise, kMaxNoise);
    for (double& value : responses_) state.real(value, -kValveGain, kValveGain);
    sensors_.list_state(state);
  }

 private:
  [[nodiscard]] double response(std::size_t ahead = 0) const {
    return responses_[(steps_ + ahead) % responses_.size()];
  }
  /// A dead time from now: the last that past actions have settled.
  [[nodiscard]] double coming_response() const { return response(responses_.size() - 1); }
  [[nodiscard]] double measured() const { return response() + disturbance_ + noise_; }

  /// With an exact model and a deadbeat primary controller. It needs only the measurement, the
  /// setpoint and its own past actions, so a policy with memory can match it.
  [[nodiscard]] double smith_predictor() const {
    const double wanted = setpoint_ - (measured() - response());
    return (coming_response() + ((wanted - coming_response()) / kLagRate)) / kValveGain;
  }

  bool scripted_;
  Sensors sensors_;
  std::size_t steps_ = 0;
  double setpoint_ = 0;
  double load_ = 0;
  /// The response to the load.
  double disturbance_ = 0;
  double noise_ = 0;
  /// A ring of the responses to the valve, from now to a dead time ahead.
  Buffer<double> responses_;
};

}  // namespace

Task dead_time_task() {
  return {
      .id = "dead-time",
      .summary = "Hold a process at its setpoint through a dead time, among idle sensors",
      .parameters = {{"task.delay", 30, "Steps before an action starts to take effect", 0, 200},
                     sensors_setting(),
                     {.key = "task.controller",
                      .initial = "agent",
                      .help = "Who sets the valve. With any but the agent, actions are ignored",
                      .choices = {"agent", "smith"}},
                     reveal_setting("the disturbance, and the response to past actions")},
      .threaded = true,
      .baselines = {{"smith", {{"task.controller", "smith"}}}},
      .features = [](const Settings& settings) { return dead_time_sensors(settings).features(); },
      .make = [](const Settings& settings,
                 std::size_t num_envs) { return make_vector_env(DeadTime(settings), num_envs); }};
}

}  // namespace peephole
