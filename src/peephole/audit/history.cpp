#include "peephole/audit/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace peephole::audit {
namespace {

constexpr std::size_t kMaxRemembered = 32;

/// What `variable` was at the last earlier step that `counts`.
template <typename Counts>
Variable remembered(const Decisions& log, Variable variable, std::string name,
                    const Counts& counts) {
  for (const Log::Episode& episode : log.order.episodes) {
    auto held = static_cast<std::uint16_t>(variable.count());
    for (std::size_t step = episode.first; step < episode.last(); ++step) {
      const std::uint16_t level = std::exchange(variable.levels[step], held);
      if (counts(level)) held = level;
    }
  }
  variable.name = std::move(name);
  variable.kind = Variable::Kind::kHistory;
  variable.labels.emplace_back("none yet");
  return compacted(std::move(variable), kMaxRemembered + 2);
}

}  // namespace

std::vector<Variable> previous_step(const Decisions& log, const Options& options) {
  std::vector<std::uint32_t> steps(log.steps());
  std::iota(steps.begin(), steps.end(), 0);
  const Series rewards{.name = options.reward, .reals = log.rewards};
  Variable action{.labels = log.action_names, .sources = {options.action}};
  action.labels.emplace_back("none");
  for (const std::uint8_t taken : log.actions) {
    action.levels.push_back(
        static_cast<std::uint16_t>(std::min<std::size_t>(taken, log.action_count())));
  }

  // A step that was no decision is left out of the pair, so that two actions leave few levels.
  const Variable outcome = variable_of(rewards, steps, {.most_values = 2, .bins = 2});
  Variable pair{.sources = {options.action, options.reward}};
  for (const std::string& taken : log.action_names) {
    for (const std::string& paid : outcome.labels)
      pair.labels.push_back(fmt::format("({}, {})", taken, paid));
  }
  for (const std::uint32_t step : steps) {
    pair.levels.push_back(
        static_cast<std::uint16_t>((action.levels[step] * outcome.count()) + outcome.levels[step]));
  }
  const std::size_t pairs = pair.count();

  const auto always = [](std::size_t /*level*/) { return true; };
  return {remembered(log, log.observation, "previous observation", always),
          remembered(log, std::move(action), "previous " + options.action, always),
          remembered(log, variable_of(rewards, steps), "previous " + options.reward, always),
          remembered(log, std::move(pair),
                     fmt::format("previous ({}, {})", options.action, options.reward),
                     [&](std::size_t level) { return level < pairs; })};
}

std::vector<Variable> last_unusual(const Decisions& log, const Variable& column) {
  std::vector<std::size_t> counts(column.count());
  for (const std::uint16_t level : column.levels) ++counts[level];
  auto usual = static_cast<std::size_t>(std::ranges::max_element(counts) - counts.begin());
  // A real value with no commonest one is always unusual, so what is remembered is the previous.
  if (column.binned && 4 * counts[usual] < log.steps()) usual = column.count();
  const auto unusual = [&](std::size_t level) { return level != usual; };
  if (usual == column.count()) return {remembered(log, column, "previous " + column.name, unusual)};

  const bool ranged = column.binned && usual < column.tops.size();
  const std::string what =
      ranged && usual == 0 ? fmt::format("{} above {}", column.name, column.tops[0])
                           : fmt::format(fmt::runtime(ranged ? "{} not {}" : "{} other than {}"),
                                         column.name, column.labels[usual]);
  Variable since{.name = "steps since " + what,
                 .kind = Variable::Kind::kHistory,
                 .labels = {"1", "2", "3 or 4", "5 to 8", "9 to 16", "17 to 32", "33 to 64",
                            "over 64", "never"},
                 .tops = {"1", "2", "4", "8", "16", "32", "64", "any"},
                 .binned = true,
                 .sources = column.sources};
  since.levels.reserve(log.steps());
  for (const Log::Episode& episode : log.order.episodes) {
    std::size_t ago = 0;
    for (std::size_t step = episode.first; step < episode.last(); ++step) {
      since.levels.push_back(static_cast<std::uint16_t>(
          ago == 0 ? 8 : std::min<std::size_t>(std::bit_width(ago - 1), 7)));
      ago = unusual(column.levels[step]) ? 1 : ago + (ago > 0 ? 1 : 0);
    }
  }
  return {remembered(log, column, "last " + what, unusual),
          compacted(std::move(since), kMaxRemembered)};
}

}  // namespace peephole::audit
