#include "peephole/tasks/sumo/controller.h"

#include <algorithm>
#include <array>
#include <vector>

#include "peephole/core/random.h"
#include "peephole/tasks/sumo/forecast.h"

namespace peephole::sumo {
namespace {

using Dawdling = std::array<float, kCars>;

/// A sequence of actions, and where it has led.
struct Plan {
  Approach first_action;
  Signal signal;
  Forecast future;
  int waiting = 0;
};

/// Adds, beside each plan that is at green, the plan that changes now. Then advances them all.
void extend(std::vector<Plan>& plans, const Dawdling& dawdling, bool first_step) {
  const std::size_t count = plans.size();
  for (std::size_t i = 0; i < count; ++i) {
    const Signal signal = plans[i].signal;
    plans[i].signal = signal.next(signal.open);
    if (signal.yellow_steps > 0) continue;
    Plan change = plans[i];
    change.signal = signal.next(signal.closed());
    if (first_step) change.first_action = signal.closed();
    plans.push_back(change);
  }
  for (Plan& plan : plans) plan.waiting += plan.future.step(plan.signal, dawdling);
}

/// Sorts, best first. Plans compete only with those at the same state of the signal, since a change
/// costs waiting at once and pays later.
void prune(std::vector<Plan>& plans, std::size_t beam) {
  std::ranges::stable_sort(plans, {}, &Plan::waiting);
  std::array<std::array<std::size_t, kYellowSteps + 1>, 2> counts{};
  std::vector<Plan> kept;
  for (Plan& plan : plans) {
    const auto open = static_cast<std::size_t>(plan.signal.open);
    if (counts.at(open).at(plan.signal.yellow_steps)++ < beam) kept.push_back(plan);
  }
  plans = std::move(kept);
}

}  // namespace

Approach control(const Road& road, const Loop& loop, const Search& search) {
  if (road.signal.yellow_steps > 0) return road.signal.closed();

  std::vector<Plan> plans = {{road.signal.open, road.signal, Forecast(road, loop)}};
  // All plans meet the same dawdling, so that luck does not choose among them.
  Dawdling dawdling{};
  Random random(road.steps);
  const auto undecided = [&] {
    return std::ranges::any_of(
        plans, [&](const Plan& plan) { return plan.first_action != plans.front().first_action; });
  };
  for (std::size_t step = 0; step < search.horizon && (step == 0 || undecided()); ++step) {
    for (float& share : dawdling) share = static_cast<float>(random.uniform());
    extend(plans, dawdling, step == 0);
    prune(plans, std::max<std::size_t>(search.beam, 1));
  }
  return plans.front().first_action;
}

}  // namespace peephole::sumo
