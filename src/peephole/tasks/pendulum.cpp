#include "peephole/tasks/pendulum.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "peephole/env/vector_env.h"

namespace peephole {
namespace {

using std::numbers::pi;

// Seconds and radians, for a rod of 1 m and 1 kg.
constexpr double kPendulumGravity = 10;
constexpr double kPendulumTimeStep = 0.05;
constexpr double kTopSpeed = 8;
constexpr float kTopTorque = 2;
constexpr int kPendulumSteps = 200;
/// The angle is never wrapped, so a whole episode at top speed bounds it.
constexpr double kAngleBound = pi + (kPendulumSteps * kPendulumTimeStep * kTopSpeed);

class Pendulum {
 public:
  explicit Pendulum(bool reveal) : reveal_(reveal) {}

  [[nodiscard]] Spaces spaces() const {
    return {{reveal_ ? Part::box({-1, -1, -kTopSpeed}, {1, 1, kTopSpeed})
                     : Part::box({-1, -1}, {1, 1})},
            Part::box({-kTopTorque}, {kTopTorque})};
  }

  void reset(Random& random) {
    steps_ = 0;
    angle_ = random.uniform(-pi, pi);
    velocity_ = random.uniform(-1, 1);
  }

  Outcome step(std::span<const float> action, Random& /*random*/) {
    const double torque = std::clamp(action[0], -kTopTorque, kTopTorque);
    const double from_upright = std::remainder(angle_, 2 * pi);
    const double cost = (from_upright * from_upright) + (0.1 * (velocity_ * velocity_)) +
                        (0.001 * (torque * torque));

    const double acceleration = (3 * kPendulumGravity / 2 * std::sin(angle_)) + (3 * torque);
    velocity_ = std::clamp(velocity_ + (acceleration * kPendulumTimeStep), -kTopSpeed, kTopSpeed);
    angle_ += velocity_ * kPendulumTimeStep;
    return {.reward = static_cast<float>(-cost), .truncated = ++steps_ == kPendulumSteps};
  }

  void observe(std::span<float> observation) const {
    observation[0] = static_cast<float>(std::cos(angle_));
    observation[1] = static_cast<float>(std::sin(angle_));
    if (reveal_) observation[2] = static_cast<float>(velocity_);
  }

  [[nodiscard]] Picture render() const {
    Picture picture = Picture::filled(128, 128, {240, 245, 250});
    picture.paint_rod(64, 64, -angle_, 50, {230, 160, 30});
    picture.paint({61, 61, 6, 6}, {90, 90, 90});
    return picture;
  }

  void list_state(StateWords& state) {
    state.whole(steps_, 0, kPendulumSteps - 1);
    state.real(angle_, -kAngleBound, kAngleBound);
    state.real(velocity_, -kTopSpeed, kTopSpeed);
  }

 private:
  bool reveal_;
  int steps_ = 0;
  /// 0 is upright.
  double angle_ = 0;
  double velocity_ = 0;
};

}  // namespace

Task pendulum_task() {
  return {.id = "pendulum-novel",
          .summary = "Swing a pendulum up and hold it there, with its velocity hidden",
          .parameters = {reveal_setting("the angular velocity")},
          .threaded = true,
          .features = [](const Settings& /*settings*/) -> std::vector<Feature> {
            return {Feature::real("cosine", -1, 1, 8), Feature::real("sine", -1, 1, 8),
                    Feature::real("velocity", -kTopSpeed, kTopSpeed, 8)};
          },
          .make =
              [](const Settings& settings, std::size_t num_envs) {
                return make_vector_env(Pendulum(settings.flag("task.reveal")), num_envs);
              }};
}

}  // namespace peephole
