#include "peephole/ppo/reward_screen.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "peephole/core/error.h"

namespace peephole {
namespace {

/// In orders above the usual reward. The first is 256 times: one such reward costs an update, and
/// the first sight of a goal still stands out. Up to the second, 131,072 times, a size is believed
/// once it has come three times. Beyond it, only if it is not rare.
constexpr int kSingleOrders = 8;
constexpr int kSparseOrders = 17;
constexpr double kDoubted = 2;

/// A number this many times the changes around it hides them.
bool dwarfs(double level, int change_order, double times) {
  return change_order > 0 && std::abs(level) > times * Magnitudes::bound(change_order);
}

}  // namespace

void RewardScreen::measure_episodes(const Rollout& rollout, const Communicator& communicator) {
  std::array<std::vector<float>, 2> paid;
  for (std::size_t row = 0; row < rollout.valid.size(); ++row) {
    if (rollout.valid[row] == 0) continue;
    double& age = ages_[row / rollout.horizon];
    age = rollout.starts[row] != 0 ? 1 : age + 1;
    longest_ = std::max(longest_, age);
    const std::size_t last = rollout.ends[row] != 0 ? 1 : 0;
    if (last != 0) soonest_ending_ = std::min(soonest_ending_, age);
    if (rollout.terminated[row] != 0) soonest_terminal_ = std::min(soonest_terminal_, age);
    if (std::isnan(levels_.at(last))) paid.at(last).push_back(rollout.rewards[row]);
  }
  const std::array<double, 5> own{lower_median(paid[0]), lower_median(paid[1]), longest_,
                                  soonest_ending_, soonest_terminal_};
  const std::vector<double> all = communicator.all_gather(own);
  paid = {};
  for (std::span rank(all); !rank.empty(); rank = rank.subspan(own.size())) {
    for (std::size_t last = 0; last < 2; ++last) {
      if (!std::isnan(rank[last])) paid.at(last).push_back(static_cast<float>(rank[last]));
    }
    longest_ = std::max(longest_, rank[2]);
    soonest_ending_ = std::min(soonest_ending_, rank[3]);
    soonest_terminal_ = std::min(soonest_terminal_, rank[4]);
  }
  for (std::size_t last = 0; last < 2; ++last) {
    if (std::isnan(levels_.at(last))) levels_.at(last) = lower_median(paid.at(last));
  }
}

float RewardScreen::level(bool last) const {
  const double known = last ? levels_[1] : levels_[0];
  return std::isnan(known) ? 0 : static_cast<float>(known);
}

void RewardScreen::inspect(const Rollout& rollout, const Communicator& communicator) {
  measure_episodes(rollout, communicator);
  sizes_.begin_batch();
  for (std::size_t row = 0; row < rollout.valid.size(); ++row) {
    if (rollout.valid[row] == 0) continue;
    const bool last = rollout.ends[row] != 0;
    const float reward = rollout.rewards[row];
    const float change = reward - level(last);
    sizes_.add(kRewards, reward);
    sizes_.add(kChanges, change);
    sizes_.add(last ? kLastChanges : kOtherChanges, change);
    if (last) sizes_.add(kLastRewards, reward);
  }
  sizes_.end_batch(communicator);
}

int RewardScreen::usual(std::size_t histogram) const {
  const double count = sizes_.nonzeros(histogram);
  return sizes_.largest(histogram, std::min(std::max(kDoubted, count / 64), count / 2));
}

int RewardScreen::usual_with_ends(std::size_t histogram) const {
  const double ends = sizes_.nonzeros(histogram + 1);
  return std::max(usual(histogram), sizes_.largest(histogram + 1, std::max(kDoubted, ends / 64)));
}

RewardScreen::Offset RewardScreen::choose_offset(Notices& notices) const {
  const int change = usual_with_ends(kChanges);
  const float step = level(/*last=*/false);
  const float end = level(/*last=*/true);
  if (soonest_ending_ >= longest_) {
    const bool large = dwarfs(step, change, 2) || dwarfs(end, change, 2);
    return large || offset_ == Offset::kBothLevels ? Offset::kBothLevels : Offset::kNone;
  }
  const int with_ends = std::max(change, Magnitudes::order(end - step));
  if (soonest_terminal_ >= longest_ &&
      (dwarfs(step, with_ends, 2) || offset_ == Offset::kStepLevel)) {
    return Offset::kStepLevel;
  }
  const bool only_at_ends = step == 0 && sizes_.nonzeros(kOtherChanges) == 0;
  if (only_at_ends ? dwarfs(end, change, 32) : change > 0 && dwarfs(step, with_ends, 32)) {
    notices.add(Notices::Topic::kRewardOffset,
                fmt::format("The reward is about {:g} and changes by under {:.2g}. As episodes "
                            "differ in length, the agent will learn when to end them and little "
                            "else. If the changes are what matters, subtract the constant.",
                            only_at_ends ? end : step, Magnitudes::bound(change)));
  }
  return Offset::kNone;
}

bool RewardScreen::judge(Notices& notices) {
  const Offset before = std::exchange(offset_, choose_offset(notices));
  if (offset_ != before) fence_ = {};
  const std::size_t histogram = offset_ == Offset::kNone ? kRewards : kChanges;
  int common = usual_with_ends(histogram);
  if (offset_ == Offset::kStepLevel)
    common = std::max(common, Magnitudes::order(level(/*last=*/true) - level(/*last=*/false)));
  int believed = 0;
  for (int next = common; next > believed;) {
    believed = next;
    next = sizes_.largest(histogram, kDoubted, believed + kSparseOrders);
  }
  const int earlier = fence_.largest_passed;
  const bool mistaken = fence_.move_to(believed + kSingleOrders, sizes_, histogram);

  // Goals are often worth thousands of steps, and mostly end the episode.
  const int wildest = std::max(sizes_.latest_largest(histogram), mistaken ? earlier : 0);
  if (wildest > common + (wildest == sizes_.latest_largest(histogram + 1) ? 16 : 12)) {
    notices.add(Notices::Topic::kWildReward,
                fmt::format("A reward was over {:.2g} from the others, which are within {:.2g}. {}",
                            Magnitudes::bound(wildest - 1), Magnitudes::bound(common),
                            wildest > fence_.limit
                                ? "It is clipped for learning. If it is meant, set "
                                  "ppo.robust_rewards=false; if not, set ppo.reward_clip."
                                : "It recurs, so it counts in full and hides them. If it is a "
                                  "fault, set ppo.reward_clip."));
  }
  return mistaken || offset_ != before;
}

float RewardScreen::cleaned(float reward, bool last) const {
  if (offset_ != Offset::kNone) reward -= level(last && offset_ == Offset::kBothLevels);
  const int order = Magnitudes::order(reward);
  if (order <= fence_.limit) return reward;
  // What is too large to be believed may recur, and should then be no more than ordinary noise.
  const int believed = fence_.limit - kSingleOrders;
  const int clip = order > believed + kSparseOrders ? believed : fence_.limit;
  return std::copysign(static_cast<float>(Magnitudes::bound(clip)), reward);
}

void RewardScreen::clean(Rollout& rollout, bool differences) const {
  for (std::size_t row = 0; row < rollout.valid.size(); ++row) {
    if (rollout.valid[row] == 0) continue;
    rollout.rewards[row] = cleaned(rollout.rewards[row], rollout.ends[row] != 0);
    if (differences && rollout.starts[row] == 0)
      rollout.rewards[row] -= cleaned(rollout.previous_rewards[row], /*last=*/false);
  }
}

void RewardScreen::check_size(Notices& notices) const {
  const int order = usual(kRewards);
  const double size = Magnitudes::bound(order);
  if (order == 0 || (size > 1e-4 && size < 1e4)) return;
  notices.add(Notices::Topic::kRawReward,
              fmt::format("The reward is about {:.2g} in size, and a network learns from values "
                          "of about 1. Rescale it, or set ppo.normalize_rewards=true.",
                          size));
}

RewardUnits RewardScreen::input_units(RewardUnits present) const {
  const int change = usual(kOtherChanges);
  if (change == 0 || sizes_.settled(kOtherChanges)) return present;
  const double spread = Magnitudes::bound(change);
  const float step = level(/*last=*/false);
  const bool visible = spread * present.factor > 1.0 / 32 && spread * present.factor < 1024;
  if (visible && !dwarfs(step - present.origin, change, 2)) return present;
  return {step, static_cast<float>(2 / spread)};
}

void RewardScreen::save(TensorFile& file) const {
  const std::array lengths{longest_, soonest_ending_, soonest_terminal_};
  const std::array choices{static_cast<std::uint8_t>(offset_), fence_.limit, fence_.largest_passed};
  sizes_.save(file, "screen.rewards.sizes");
  file.append("screen.rewards.levels", std::span(levels_));
  file.append("screen.rewards.lengths", std::span(lengths));
  file.append("screen.rewards.ages", std::span(ages_));
  file.append("screen.rewards.choices", std::span(choices));
}

void RewardScreen::restore(const TensorFile& file) {
  std::array<double, 3> lengths{};
  std::array<std::uint8_t, 3> choices{};
  sizes_.restore(file, "screen.rewards.sizes");
  file.read("screen.rewards.levels", std::span(levels_));
  file.read("screen.rewards.lengths", std::span(lengths));
  file.read("screen.rewards.ages", std::span(ages_));
  file.read("screen.rewards.choices", std::span(choices));
  std::tie(longest_, soonest_ending_, soonest_terminal_) = std::tuple_cat(lengths);
  offset_ = static_cast<Offset>(choices[0]);
  fence_ = {choices[1], choices[2]};
}

}  // namespace peephole
