#include "peephole/study/teaching.h"

#include <algorithm>
#include <memory>

#include "peephole/core/error.h"
#include "peephole/policy/actor.h"

namespace peephole::study {
namespace {

class PolicyTeacher {
 public:
  explicit PolicyTeacher(const Policy& policy) : actor_(policy), state_(1, actor_.state_width()) {}

  std::span<const float> logits(const refine::Teacher::Step& step) {
    const std::uint8_t start = step.start ? 1 : 0;
    if (!step.start) state_[0].back() = step.action;
    const Matrix<const std::uint8_t> mask(step.mask, step.mask.empty() ? 0 : 1, step.mask.size());
    const Actor::Decision decision = actor_.act(
        {{step.observation, 1, step.observation.size()}, {&start, 1}, mask, {&step.reward, 1}},
        state_);
    logits_.assign(decision.parameters[0].begin(), decision.parameters[0].end());
    for (std::size_t action = 0; action < step.mask.size(); ++action) {
      if (step.mask[action] == 0) logits_[action] = -HUGE_VALF;
    }
    return logits_;
  }

 private:
  Actor actor_;
  Table<float> state_;
  std::vector<float> logits_;
};

}  // namespace

refine::Teacher teacher_of(const Policy& policy) {
  const Spaces& spaces = policy.spaces();
  if (spaces.action.kind != Part::Kind::kDiscrete)
    fail("refine needs Discrete actions, and the teacher was trained on {}", spaces.describe());
  refine::Teacher teacher{spaces};
  for (const Remembered& own : policy.slots().remembered()) {
    // A register holds a discrete value as its level, and a reward as the network reads it.
    const InputVariable& input = policy.slots().variables()[own.variable];
    const bool is_reward = input.source == InputVariable::Source::kReward;
    const float usual = is_reward ? 0 : own.usual + (input.levels > 0 ? input.scale.centre : 0);
    teacher.remembers.push_back({own.variable, own.piece.kind, own.piece.lag, usual});
  }
  teacher.logits = [own = std::make_shared<PolicyTeacher>(policy)](const auto& step) {
    return own->logits(step);
  };
  return teacher;
}

}  // namespace peephole::study
