#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "peephole/log/data_frame.h"

namespace peephole {

/// Episodes as the columns `state`, `action` and `reward`. An episode of n steps has n + 1 rows:
/// the last holds the state that it ended in, and its action and reward mean nothing.
class Log {
 public:
  struct Episode {
    std::size_t first = 0;
    std::size_t steps = 0;
    /// If not, it was cut off, and more could have followed.
    bool terminated = false;

    /// The row of its final state.
    [[nodiscard]] std::size_t last() const { return first + steps; }
  };

  explicit Log(std::size_t actions);

  /// Adds a step to the episode under way. States and actions are numbered from 0.
  void add(std::uint32_t state, std::uint32_t action, double reward);
  /// Ends it, after at least one step.
  void end(std::uint32_t state, bool terminated);

  [[nodiscard]] std::size_t action_count() const { return action_count_; }
  [[nodiscard]] std::size_t rows() const { return frame_.columns[kReward].reals.size(); }
  [[nodiscard]] const DataFrame& frame() const { return frame_; }
  [[nodiscard]] const std::vector<Episode>& episodes() const { return episodes_; }
  [[nodiscard]] std::uint32_t state(std::size_t row) const { return index(kState, row); }
  [[nodiscard]] std::uint32_t action(std::size_t row) const { return index(kAction, row); }
  [[nodiscard]] double reward(std::size_t row) const { return frame_.columns[kReward].reals[row]; }
  /// Of all rewards and 0.
  [[nodiscard]] double least_reward() const { return least_reward_; }
  [[nodiscard]] double greatest_reward() const { return greatest_reward_; }
  /// The most steps in an episode, or infinity if any was cut off.
  [[nodiscard]] double longest_life() const { return longest_life_; }

  /// Calls `visit(row)` for each row in which an action was taken.
  template <typename Visit>
  void each_step(const Visit& visit) const {
    for (const Episode& episode : episodes_) {
      for (std::size_t row = episode.first; row < episode.last(); ++row) visit(row);
    }
  }

 private:
  static constexpr std::size_t kState = 0;
  static constexpr std::size_t kAction = 1;
  static constexpr std::size_t kReward = 2;

  [[nodiscard]] std::uint32_t index(std::size_t column, std::size_t row) const {
    return static_cast<std::uint32_t>(frame_.columns[column].integers[row]);
  }

  std::size_t action_count_;
  DataFrame frame_;
  std::vector<Episode> episodes_;
  double least_reward_ = 0;
  double greatest_reward_ = 0;
  double longest_life_ = 0;
};

}  // namespace peephole
