#include "peephole/tasks/cartpole.h"

#include <cmath>
#include <numbers>

#include "peephole/env/vector_env.h"

namespace peephole {
namespace {

// Metres, kilograms, seconds and radians.
constexpr double kGravity = 9.8;
constexpr double kPoleMass = 0.1;
constexpr double kTotalMass = kPoleMass + 1.0;
constexpr double kHalfPole = 0.5;
constexpr double kPoleMoment = kPoleMass * kHalfPole;
constexpr double kForce = 10.0;
constexpr double kTimeStep = 0.02;
constexpr double kPositionLimit = 2.4;
constexpr double kAngleLimit = 12 * 2 * std::numbers::pi / 360;
constexpr double kStartSpread = 0.05;
/// Far above any velocity that is reached within the limits of position and angle.
constexpr double kVelocityBound = 100;
constexpr int kStepLimit = 500;

class CartPole {
 public:
  explicit CartPole(bool reveal) : reveal_(reveal) {}

  /// Twice the limits, so that the observation that ends an episode is inside too.
  [[nodiscard]] Spaces spaces() const {
    constexpr auto kPosition = static_cast<float>(2 * kPositionLimit);
    constexpr auto kAngle = static_cast<float>(2 * kAngleLimit);
    constexpr float kFast = kVelocityBound;
    if (reveal_) {
      return {{Part::box({-kPosition, -kAngle, -kFast, -kFast}, {kPosition, kAngle, kFast, kFast})},
              Part::discrete(2)};
    }
    return {{Part::box({-kPosition, -kAngle}, {kPosition, kAngle})}, Part::discrete(2)};
  }

  void reset(Random& random) {
    steps_ = 0;
    for (double* value : {&position_, &velocity_, &angle_, &angular_velocity_}) {
      *value = random.uniform(-kStartSpread, kStartSpread);
    }
  }

  /// One explicit Euler step, with the operations in Gymnasium's order so that it rounds alike.
  Outcome step(std::span<const float> action, Random& /*random*/) {
    const double force = action[0] == 1 ? kForce : -kForce;
    const double cosine = std::cos(angle_);
    const double sine = std::sin(angle_);
    const double push =
        (force + (kPoleMoment * (angular_velocity_ * angular_velocity_) * sine)) / kTotalMass;
    const double angular_acceleration =
        ((kGravity * sine) - (cosine * push)) /
        (kHalfPole * ((4.0 / 3.0) - (kPoleMass * (cosine * cosine) / kTotalMass)));
    const double acceleration = push - (kPoleMoment * angular_acceleration * cosine / kTotalMass);

    position_ += kTimeStep * velocity_;
    velocity_ += kTimeStep * acceleration;
    angle_ += kTimeStep * angular_velocity_;
    angular_velocity_ += kTimeStep * angular_acceleration;
    return {.reward = 1,
            .terminated = std::abs(position_) > kPositionLimit || std::abs(angle_) > kAngleLimit,
            .truncated = ++steps_ == kStepLimit};
  }

  void observe(std::span<float> observation) const {
    observation[0] = static_cast<float>(position_);
    observation[1] = static_cast<float>(angle_);
    if (!reveal_) return;
    observation[2] = static_cast<float>(velocity_);
    observation[3] = static_cast<float>(angular_velocity_);
  }

  /// 50 pixels are a metre.
  [[nodiscard]] Picture render() const {
    Picture picture = Picture::filled(96, 288, {240, 245, 250});
    const double column = 144 + (50 * position_);
    picture.paint({84, 0, 2, picture.width}, {90, 90, 90});
    picture.paint({72, static_cast<std::size_t>(column - 12), 12, 24}, {40, 90, 200});
    picture.paint_rod(72, column, angle_, 50, {230, 160, 30});
    return picture;
  }

  void list_state(StateWords& state) {
    state.whole(steps_, 0, kStepLimit - 1);
    state.real(position_, -kPositionLimit, kPositionLimit);
    state.real(velocity_, -kVelocityBound, kVelocityBound);
    state.real(angle_, -kAngleLimit, kAngleLimit);
    state.real(angular_velocity_, -kVelocityBound, kVelocityBound);
  }

 private:
  bool reveal_;
  int steps_ = 0;
  double position_ = 0;
  double velocity_ = 0;
  double angle_ = 0;
  double angular_velocity_ = 0;
};

}  // namespace

Task cartpole_task() {
  return {.id = "cartpole-novel",
          .summary = "Balance a pole on a cart, with both velocities hidden",
          .parameters = {reveal_setting("both velocities")},
          .threaded = true,
          .features = [](const Settings& /*settings*/) -> std::vector<Feature> {
            return {Feature::real("position", -kPositionLimit, kPositionLimit, 4),
                    Feature::real("angle", -0.2, 0.2, 8), Feature::real("velocity", -2, 2, 4),
                    Feature::real("angular_velocity", -2, 2, 8)};
          },
          .actions = {"push left", "push right"},
          .make =
              [](const Settings& settings, std::size_t num_envs) {
                return make_vector_env(CartPole(settings.flag("task.reveal")), num_envs);
              }};
}

}  // namespace peephole
