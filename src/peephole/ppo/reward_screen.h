#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "peephole/policy/normalizer.h"
#include "peephole/ppo/magnitudes.h"
#include "peephole/ppo/notices.h"
#include "peephole/ppo/rollout.h"

namespace peephole {

/// Takes out of the rewards what would drown their changes, however they are then scaled.
///
/// An offset, paid at each step or at each episode's end, is subtracted if it is larger than the
/// changes and no action can earn more of it: that is, as long as no episode has ended sooner than
/// another. An outlier, hundreds of times the usual reward, is clipped. A size that keeps coming
/// back is no outlier but a sparse reward, and counts in full. Its weakness is a fault that
/// recurs, which it cannot tell from one.
class RewardScreen {
 public:
  explicit RewardScreen(std::size_t envs) : ages_(envs) {}

  /// Takes note of the rollout's rewards, as the task gave them.
  void inspect(const Rollout& rollout, const Communicator& communicator);
  /// Decides on the offset and the outliers. Returns whether earlier rewards no longer tell the
  /// scale.
  [[nodiscard]] bool judge(Notices& notices);
  /// Edits the rewards. With `differences`, each is then less the one before, edited likewise.
  void clean(Rollout& rollout, bool differences) const;
  /// For rewards that are not normalised: tells if they are far from 1.
  void check_size(Notices& notices) const;
  /// How a network should read the previous reward. That is `present`, unless it is far off.
  [[nodiscard]] RewardUnits input_units(RewardUnits present) const;

  void save(TensorFile& file) const;
  void restore(const TensorFile& file);

 private:
  /// A change is a reward less its level. Each of the first two is followed by the same for the
  /// last steps of episodes alone.
  enum Histogram : std::uint8_t {
    kRewards,
    kLastRewards,
    kChanges,
    kLastChanges,
    kOtherChanges,
    kHistograms
  };
  enum class Offset : std::uint8_t { kNone, kStepLevel, kBothLevels };

  void measure_episodes(const Rollout& rollout, const Communicator& communicator);
  /// What is usually paid at the last step of an episode, or at another. 0 until one is seen.
  [[nodiscard]] float level(bool last) const;
  /// The order of the largest number of a histogram that is not rare.
  [[nodiscard]] int usual(std::size_t histogram) const;
  /// The same over all steps, or at the ends of episodes if it is larger there.
  [[nodiscard]] int usual_with_ends(std::size_t histogram) const;
  [[nodiscard]] Offset choose_offset(Notices& notices) const;
  [[nodiscard]] float cleaned(float reward, bool last) const;

  static constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
  static constexpr double kNever = std::numeric_limits<double>::infinity();

  Magnitudes sizes_{kHistograms};
  /// Medians of the first rollout that had such steps.
  std::array<double, 2> levels_{kUnknown, kUnknown};
  /// In steps. An ending is a terminal state or a cut-off.
  double longest_ = 0;
  double soonest_ending_ = kNever;
  double soonest_terminal_ = kNever;
  std::vector<double> ages_;
  Offset offset_ = Offset::kNone;
  Fence fence_;
};

}  // namespace peephole
