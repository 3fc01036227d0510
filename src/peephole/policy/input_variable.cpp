#include "peephole/policy/input_variable.h"

namespace peephole {

float InputVariable::stored_feedback(float given, const Normalizer& normalizer) const {
  if (source == Source::kReward) {
    const RewardUnits units = normalizer.reward_units();
    return clipped(compress((given - units.origin) * units.factor));
  }
  const float scaled = (given - scale.centre) / scale.unit;
  return scale.bounded ? scaled : compress(scaled);
}

std::vector<InputVariable> input_variables(const Spaces& spaces, const NetworkSpec& spec) {
  using enum InputVariable::Source;
  std::vector<InputVariable> variables;
  for (const Part& part : spaces.observation) {
    for (std::size_t i = 0; i < part.width(); ++i) {
      InputVariable& variable = variables.emplace_back();
      variable.element = variables.size() - 1;
      variable.standardized = part.kind == Part::Kind::kBox && spec.input.normalize;
      if (!part.is_categorical()) continue;
      variable.levels = part.count(i);
      variable.scale.centre = part.low[i];
    }
  }
  const Part& action = spaces.action;
  const std::vector<ActionScale> scales = action_scales(action, spec.open_bounds);
  for (std::size_t i = 0; i < action.width(); ++i) {
    if (action.is_categorical()) {
      variables.push_back({kAction, i, action.count(i), {.centre = action.low[i]}});
    } else {
      variables.push_back({kAction, i, 0, scales[i]});
      if (scales[i].unit == 0) variables.back().scale.unit = 1;  // its bounds are equal
    }
  }
  if (spec.input.previous_reward) variables.push_back({kReward});
  return variables;
}

}  // namespace peephole
