#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "peephole/core/space.h"
#include "peephole/policy/action_scale.h"
#include "peephole/policy/encoder.h"

namespace peephole {

/// Something that a policy is told at each step, and whose past it may remember: one value of the
/// observation, one element of the previous action, or the previous reward.
struct InputVariable {
  enum class Source : std::uint8_t { kObservation, kAction, kReward };

  Source source = Source::kObservation;
  /// Among the values of its source.
  std::size_t element = 0;
  /// How many values a discrete one has. 0 for a real or binary one.
  std::size_t levels = 0;
  /// A discrete value has the centre taken from it. A real action is also divided by the unit.
  ActionScale scale;
  /// Whether the Normalizer applies to it.
  bool standardized = false;

  /// The action and the reward are those of the step before, so a first step has neither.
  [[nodiscard]] bool delayed() const { return source != Source::kObservation; }
  /// How many inputs of the network one of its values takes.
  [[nodiscard]] std::size_t width() const { return levels > 0 ? levels : 1; }

  /// Its source's values, with a row for each row of the inputs.
  [[nodiscard]] Matrix<const float> among(const Inputs& inputs) const {
    if (source == Source::kReward)
      return {inputs.previous_rewards, inputs.previous_rewards.size(), 1};
    return delayed() ? inputs.previous_actions : inputs.observations;
  }
  /// What a Register is given for the task's own number: a level, an observation's value as it is,
  /// or an action or reward as the cell would read it.
  [[nodiscard]] float stored(float given, const Normalizer& normalizer) const {
    if (levels > 0) return given - scale.centre;
    return delayed() ? stored_feedback(given, normalizer) : given;
  }
  /// What the network reads of a stored real value.
  [[nodiscard]] float feature(float value, const Normalizer& normalizer) const {
    if (!standardized) return value;
    return clipped((value - normalizer.means()[element]) * normalizer.scales()[element]);
  }
  [[nodiscard]] static float clipped(float value) {
    return std::min(std::max(value, -Normalizer::kLimit), Normalizer::kLimit);
  }

 private:
  [[nodiscard]] float stored_feedback(float given, const Normalizer& normalizer) const;
};

/// The observation's values, then the action's, then the reward if the spec reads it. The spaces
/// have no image.
[[nodiscard]] std::vector<InputVariable> input_variables(const Spaces& spaces,
                                                         const NetworkSpec& spec);

}  // namespace peephole
