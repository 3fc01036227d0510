#include "peephole/tasks/mountain_car.h"

#include <algorithm>
#include <cmath>

#include "peephole/env/vector_env.h"

namespace peephole {
namespace {

class MountainCar {
 public:
  static constexpr double kLeftEnd = -1.2;
  static constexpr double kRightEnd = 0.6;
  static constexpr double kTopSpeed = 0.07;

  explicit MountainCar(const Settings& settings)
      : first_velocity_(settings.real("task.velocity")), reveal_(settings.flag("task.reveal")) {}

  [[nodiscard]] Spaces spaces() const {
    return {{reveal_ ? Part::box({kLeftEnd, -kTopSpeed}, {kRightEnd, kTopSpeed})
                     : Part::box({kLeftEnd}, {kRightEnd})},
            Part::discrete(3)};
  }

  void reset(Random& /*random*/) {
    position_ = -0.5;
    velocity_ = first_velocity_;
    steps_ = 0;
  }

  Outcome step(std::span<const float> action, Random& /*random*/) {
    velocity_ += ((action[0] - 1.0) * 0.001) - (std::cos(3 * position_) * 0.0025);
    velocity_ = std::clamp(velocity_, -kTopSpeed, kTopSpeed);
    position_ = std::clamp(position_ + velocity_, kLeftEnd, kRightEnd);
    if (position_ == kLeftEnd) velocity_ = std::max(velocity_, 0.0);
    return {.reward = -1,
            .terminated = position_ >= 0.5 && velocity_ >= 0,
            .truncated = ++steps_ == kEpisodeSteps};
  }

  void observe(std::span<float> observation) const {
    observation[0] = static_cast<float>(position_);
    if (reveal_) observation[1] = static_cast<float>(velocity_);
  }

  /// The hill, the car, and a trail that grows with its speed.
  [[nodiscard]] Picture picture() const {
    constexpr std::size_t kWidth = 90;
    constexpr std::size_t kHeight = 48;
    constexpr double kPixel = (kRightEnd - kLeftEnd) / kWidth;
    Picture picture = Picture::filled(kHeight, kWidth, {240, 245, 250});
    const auto paint = [&](double position, std::size_t size, Picture::Colour colour) {
      const auto column = static_cast<std::size_t>(std::max(0.0, position - kLeftEnd) / kPixel);
      const auto ground = static_cast<std::size_t>(26 - (18 * std::sin(3 * position)));
      picture.paint(size == 0 ? Picture::Window{ground, column, kHeight, 1}
                              : Picture::Window{ground - size, column - std::min(column, size / 2),
                                                size, size},
                    colour);
    };
    for (std::size_t column = 0; column < kWidth; ++column)
      paint(kLeftEnd + ((static_cast<double>(column) + 0.5) * kPixel), 0, {150, 170, 140});
    paint(0.5, 3, {240, 190, 30});
    for (const double age : {6, 4, 2}) paint(position_ - (age * velocity_), 2, {130, 160, 190});
    paint(position_, 5, {31, 78, 121});
    return picture;
  }

  void list_state(StateWords& state) {
    state.real(position_, kLeftEnd, kRightEnd);
    state.real(velocity_, -kTopSpeed, kTopSpeed);
    state.whole(steps_, 0, kEpisodeSteps - 1);
  }

 private:
  static constexpr int kEpisodeSteps = 500;

  double first_velocity_;
  bool reveal_;
  double position_ = 0;
  double velocity_ = 0;
  int steps_ = 0;
};

}  // namespace

Task mountain_car_task() {
  constexpr double kSpeed = MountainCar::kTopSpeed;
  return {.id = "mountain-car",
          .summary = "Swing a weak car up a hill, seeing its position alone",
          .parameters = {{"task.velocity", 0.03, "The velocity at the start", -kSpeed, kSpeed},
                         reveal_setting("the velocity")},
          .threaded = true,
          .defaults = {{"refine.start", "position > -0.3"}},
          .features = [](const Settings& /*settings*/) -> std::vector<Feature> {
            return {Feature::real("position", MountainCar::kLeftEnd, MountainCar::kRightEnd, 8),
                    Feature::real("velocity", -kSpeed, kSpeed, 8)};
          },
          .actions = {"push left", "coast", "push right"},
          .make =
              [](const Settings& settings, std::size_t num_envs) {
                return make_vector_env(MountainCar(settings), num_envs);
              }};
}

}  // namespace peephole
