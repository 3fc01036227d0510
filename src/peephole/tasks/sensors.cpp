#include "peephole/tasks/sensors.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <string_view>
#include <utility>

#include "peephole/env/rough_normal.h"

namespace peephole {
namespace {

/// An idle sensor saturates this many standard deviations from its offset.
constexpr double kSensorRange = 6;

struct Quantity {
  std::string_view name;
  /// A sensor's offset and standard deviation are each from half of these to one and a half.
  double offset;
  double deviation;
};

constexpr std::array<Quantity, 8> kQuantities = {{{"temperature", 80, 3},
                                                  {"pressure", 250'000, 4000},
                                                  {"flow", 12, 0.6},
                                                  {"level", 0.5, 0.02},
                                                  {"speed", 1500, 25},
                                                  {"current", 30, 1.5},
                                                  {"humidity", 45, 2},
                                                  {"vibration", 0, 0.003}}};

}  // namespace

struct Sensors::Layout {
  struct Idle {
    std::size_t place;
    double offset;
    double deviation;
    /// Of an AR(1) process with a variance of 1.
    double correlation;
    double innovation;
  };

  /// By place, with the hidden ones last.
  std::vector<Signal> all;
  /// How many of them are observed.
  std::size_t width = 0;
  /// The place of each of the task's signals.
  std::vector<std::size_t> places;
  std::vector<Idle> idle;

  void add_idle(std::size_t place, Random& random) {
    const Quantity& quantity = kQuantities.at(random.below(kQuantities.size()));
    const double offset = quantity.offset * random.uniform(0.5, 1.5);
    const double deviation = quantity.deviation * random.uniform(0.5, 1.5);
    // Half are white, and half drift with a time constant of 10 to 300 steps.
    const double correlation = random.chance(0.5) ? 0 : 1 - (1 / random.uniform(10, 300));
    idle.push_back(
        {place, offset, deviation, correlation, std::sqrt(1 - (correlation * correlation))});
    all[place] = {Feature::real(fmt::format("{}_{}", quantity.name, place),
                                offset - (2 * deviation), offset + (2 * deviation), 4),
                  offset - (kSensorRange * deviation), offset + (kSensorRange * deviation)};
  }
};

Setting sensors_setting() {
  return {"task.sensors", 200, "Values in the observation, of which all but two are idle", 2,
          10'000};
}

Sensors::Sensors(std::size_t count, std::uint64_t layout_seed, const std::vector<Signal>& shown,
                 const std::vector<Signal>& hidden, bool reveal) {
  Layout layout{.all = std::vector<Signal>(count), .width = count + (reveal ? hidden.size() : 0)};
  Random random(layout_seed);
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  random.shuffle(std::span(order));
  layout.places.assign(order.begin(), order.begin() + std::ssize(shown));
  std::ranges::sort(layout.places);
  for (std::size_t place = 0, next = 0; place < count; ++place) {
    if (std::ranges::binary_search(layout.places, place)) {
      layout.all[place] = shown[next++];
    } else {
      layout.add_idle(place, random);
    }
  }
  for (const Signal& signal : hidden) {
    layout.places.push_back(layout.all.size());
    layout.all.push_back(signal);
  }
  deviations_.resize(layout.idle.size());
  layout_ = std::make_shared<const Layout>(std::move(layout));
}

Part Sensors::space() const {
  std::vector<float> low;
  std::vector<float> high;
  for (const Signal& signal : std::span(layout_->all).first(layout_->width)) {
    low.push_back(static_cast<float>(signal.low));
    high.push_back(static_cast<float>(signal.high));
  }
  return Part::box(std::move(low), std::move(high));
}

std::vector<Feature> Sensors::features() const {
  std::vector<Feature> features(layout_->all.size());
  std::ranges::transform(layout_->all, features.begin(), &Signal::feature);
  return features;
}

void Sensors::reset(Random& random) {
  random_ = Random(random.next());
  for (double& deviation : deviations_) deviation = rough_normal(random_);
}

void Sensors::step() {
  const std::span<const Layout::Idle> idle = layout_->idle;
  for (std::size_t i = 0; i < idle.size(); ++i) {
    deviations_[i] = std::clamp(
        (idle[i].correlation * deviations_[i]) + (idle[i].innovation * rough_normal(random_)),
        -kSensorRange, kSensorRange);
  }
}

void Sensors::observe(std::initializer_list<double> signals, std::span<float> observation) const {
  const std::span<const Layout::Idle> idle = layout_->idle;
  for (std::size_t i = 0; i < idle.size(); ++i) {
    observation[idle[i].place] =
        static_cast<float>(idle[i].offset + (idle[i].deviation * deviations_[i]));
  }
  auto place = layout_->places.begin();
  for (const double signal : signals) {
    if (*place < layout_->width) observation[*place] = static_cast<float>(signal);
    ++place;
  }
}

void Sensors::list_state(StateWords& state) {
  state.generator(random_);
  for (double& deviation : deviations_) state.real(deviation, -kSensorRange, kSensorRange);
}

}  // namespace peephole
