#include "peephole/tasks/sumo/signal_plan.h"

#include <algorithm>

namespace peephole::sumo {
namespace {

/// For a link that the program never shows yellow.
constexpr double kUsualYellow = 3;
/// SUMO counts in milliseconds.
constexpr double kHalfTick = 0.0005;

bool is_yellow(char light) { return light == 'y' || light == 'Y'; }

/// The longest run of phases, around the cycle, for which `holds(number)`.
template <typename Test>
double longest_run(std::span<const Phase> phases, const Test& holds) {
  double longest = 0;
  double run = 0;
  for (std::size_t turn = 0; turn < 2 * phases.size(); ++turn) {
    run = holds(turn % phases.size()) ? run + phases[turn % phases.size()].seconds : 0;
    longest = std::max(longest, run);
  }
  return longest;
}

}  // namespace

SignalPlan::SignalPlan(std::span<const Phase> phases, double least_green) {
  const auto has_yellow = [](const Phase& phase) {
    return std::ranges::any_of(phase.state, is_yellow);
  };
  // A moment after a yellow in which nothing turns green clears the junction, whatever stays on.
  const auto clears = [&](std::size_t number) {
    const Phase& phase = phases[number];
    const Phase& before = phases[(number + phases.size() - 1) % phases.size()];
    if (has_yellow(phase)) return false;
    if (std::ranges::none_of(phase.state, is_green) || phase.state.find('u') != std::string::npos)
      return true;
    return has_yellow(before) && !phase.least && phase.seconds < least_green &&
           std::ranges::equal(
               phase.state, before.state,
               [](char now, char then) { return !is_green(now) || now == then; });
  };
  clearance = longest_run(phases, clears);
  const bool ranged =
      std::ranges::any_of(phases, [](const Phase& phase) { return phase.least.has_value(); });
  for (std::size_t number = 0; number < phases.size(); ++number) {
    const Phase& phase = phases[number];
    if (has_yellow(phase) || clears(number)) continue;
    auto same = std::ranges::find(greens, phase.state, &Green::state);
    if (same == greens.end()) same = greens.insert(same, {phase.state});
    same->least = std::max(
        same->least,
        phase.least.value_or(ranged ? phase.seconds : std::min(phase.seconds, least_green)));
  }
  for (std::size_t link = 0; !phases.empty() && link < phases[0].state.size(); ++link) {
    const double own = longest_run(
        phases, [&](std::size_t number) { return is_yellow(phases[number].state[link]); });
    yellows.push_back(own > 0 ? own : kUsualYellow);
  }
}

Lights::Lights(const SignalPlan& plan, double now)
    : plan_(&plan), since_(now), changes_{{now, plan.greens.at(0).state}} {}

bool Lights::may_change(double now) const {
  return seconds_green(now) + kHalfTick >= std::max(plan_->greens[green_].least, 2 * kHalfTick);
}

void Lights::ask_for(std::size_t green, double now) {
  if (green == green_ || !may_change(now)) return;
  const std::string& next = plan_->greens.at(green).state;
  std::string yellow = plan_->greens[green_].state;
  std::string red = yellow;
  double seconds = 0;
  for (std::size_t link = 0; link < next.size(); ++link) {
    // A link that loses only its priority is warned too.
    if (!is_green(red[link]) || next[link] == 'G' || next[link] == red[link]) continue;
    yellow[link] = 'y';
    red[link] = 'r';
    seconds = std::max(seconds, plan_->yellows[link]);
  }
  since_ = now;
  if (seconds > 0) {
    changes_.push_back({now, yellow});
    if (plan_->clearance > 0) changes_.push_back({now + seconds, red});
    since_ += seconds + plan_->clearance;
  }
  changes_.push_back({since_, next});
  green_ = green;
}

std::optional<Lights::Change> Lights::next_before(double time) {
  if (changes_.empty() || changes_.front().time + kHalfTick >= time) return std::nullopt;
  Change change = std::move(changes_.front());
  changes_.pop_front();
  return change;
}

}  // namespace peephole::sumo
