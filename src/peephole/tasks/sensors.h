#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "peephole/core/matrix.h"
#include "peephole/core/random.h"
#include "peephole/core/settings.h"
#include "peephole/core/space.h"
#include "peephole/env/feature.h"
#include "peephole/env/state_words.h"

namespace peephole {

/// `task.sensors`, for a task with two signals of its own.
[[nodiscard]] Setting sensors_setting();

/// A plant's sensors: a task's few signals, at scattered places among idle ones. An idle sensor is
/// white noise or a slow drift around an offset, in a unit of its own, and is independent of the
/// task and of the others.
class Sensors {
 public:
  struct Signal {
    Feature feature;
    /// It never leaves these.
    double low;
    double high;
  };

  /// `count` sensors in all, `shown` among them. `hidden` follow them if `reveal`. The places and
  /// the idle sensors' kinds depend on `count` and `layout_seed` alone.
  Sensors(std::size_t count, std::uint64_t layout_seed, const std::vector<Signal>& shown,
          const std::vector<Signal>& hidden, bool reveal);

  [[nodiscard]] Part space() const;
  /// The hidden signals come last, revealed or not.
  [[nodiscard]] std::vector<Feature> features() const;

  /// Takes one number from `random`, so that a task's episodes do not depend on `count`.
  void reset(Random& random);
  void step();
  /// `signals` are the values of `shown`, then those of `hidden`.
  void observe(std::initializer_list<double> signals, std::span<float> observation) const;
  void list_state(StateWords& state);

 private:
  struct Layout;

  /// It never changes, so environments share it.
  std::shared_ptr<const Layout> layout_;
  Random random_;
  /// Of each idle sensor from its offset, in standard deviations.
  Buffer<double> deviations_;
};

}  // namespace peephole
