#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

#include "peephole/env/task.h"
#include "peephole/env/vector_env.h"

namespace peephole {

/// A task that pays at each step for telling something of one value's past. That value is the
/// fourth of 24, and the others are noise.
struct Quiz {
  static constexpr std::size_t kSignal = 3;
  static constexpr std::size_t kWidth = 24;

  /// From the episode's values so far, oldest first. Its sign is asked for, or with a Box action
  /// the number itself.
  std::function<float(std::span<const float>)> answer;
  std::function<float(Random&)> draw = [](Random& random) {
    return static_cast<float>(random.normal());
  };
  Part action = Part::discrete(2);
  /// What is shown is `offset` + `unit` x the value, and a right answer pays `prize`.
  float offset = 0;
  float unit = 1;
  float prize = 1;
  std::size_t length = 45;
  /// Whether the answer is the total of all present values instead.
  bool all_matter = false;
};

inline auto lag_of(std::size_t lag) {
  return [lag](std::span<const float> past) {
    return past.size() > lag ? past[past.size() - 1 - lag] : 0;
  };
}

class QuizEnv {
 public:
  explicit QuizEnv(Quiz quiz) : quiz_(std::move(quiz)), past_(quiz_.length + 1) {}

  [[nodiscard]] Spaces spaces() const {
    return {{Part::box(std::vector(Quiz::kWidth, -1e9F), std::vector(Quiz::kWidth, 1e9F))},
            quiz_.action};
  }
  void reset(Random& random) {
    step_ = 0;
    draw(random);
  }
  Outcome step(std::span<const float> action, Random& random) {
    const std::span past = std::span(past_).first(++step_);
    const float answer =
        quiz_.all_matter ? std::accumulate(shown_.begin(), shown_.end(), 0.0F) : quiz_.answer(past);
    const float error = quiz_.action.kind == Part::Kind::kBox
                            ? std::abs(action[0] - answer)
                            : static_cast<float>((action[0] > 0) != (answer > 0));
    draw(random);
    return {quiz_.prize * (1 - error), step_ == quiz_.length};
  }
  void observe(std::span<float> observation) const {
    std::ranges::transform(shown_, observation.begin(),
                           [&](float value) { return quiz_.offset + (quiz_.unit * value); });
  }
  void list_state(StateWords& state) {
    state.whole(step_, 0, quiz_.length);
    for (const std::span values : {std::span<float>(past_), std::span<float>(shown_)}) {
      for (float& value : values) {
        double wide = value;
        state.real(wide, -1e9, 1e9);
        value = static_cast<float>(wide);
      }
    }
  }

 private:
  void draw(Random& random) {
    for (float& value : shown_) value = quiz_.draw(random);
    past_[step_] = shown_[Quiz::kSignal];
  }

  Quiz quiz_;
  std::vector<float> past_;
  std::array<float, Quiz::kWidth> shown_{};
  std::size_t step_ = 0;
};

inline Task quiz_task(const Quiz& quiz) {
  return {.id = "quiz", .threaded = true, .make = [quiz](const Settings&, std::size_t num_envs) {
            return make_vector_env(QuizEnv(quiz), num_envs);
          }};
}

}  // namespace peephole
