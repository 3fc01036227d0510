#include "peephole/audit/decisions.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>

#include "peephole/audit/dose.h"
#include "peephole/audit/settings.h"
#include "peephole/audit/stray_actions.h"
#include "peephole/core/error.h"
#include "peephole/core/random.h"
#include "peephole/log/numeral.h"

namespace peephole::audit {
namespace {

constexpr std::size_t kMaxActions = 64;
constexpr std::size_t kMaxObservations = 1024;
constexpr std::size_t kDefaultLevels = 4;
/// Real values divide the observation only if that leaves each cell this many decisions.
constexpr std::size_t kMinCellRows = 250;

/// Marks the steps that are no decision, and returns the rows of the others.
std::vector<std::uint32_t> find_decisions(const DataFrame& frame, const Options& options,
                                          Decisions& log) {
  const Series& action = frame.column(options.action);
  const Series& reward = frame.column(options.reward);
  const Series* available = options.available.empty() ? nullptr : &frame.column(options.available);
  if (!reward.numeric()) fail("the reward, {}, must be a number", reward.name);
  std::vector<std::uint32_t> rows;
  for (const std::uint32_t row : log.order.rows) {
    const bool open = available == nullptr || flag_at(frame, *available, row);
    const bool whole = !action.missing(row) && !reward.missing(row);
    log.unavailable += open ? 0 : 1;
    log.incomplete += open && !whole ? 1 : 0;
    log.actions.push_back(open && whole ? 0 : Decisions::kNone);
    if (open && whole) rows.push_back(row);
  }
  return rows;
}

void number_actions(const Series& action, Decisions& log) {
  std::map<std::int64_t, std::uint8_t> numbers;
  log.count = 0;
  log.each([&](std::size_t step) {
    ++log.count;
    if (numbers.try_emplace(action.key(log.order.rows[step])).second &&
        numbers.size() > kMaxActions) {
      fail(
          "the action, {}, has more than the limit of {} different values. Is it an id? If not, "
          "group them{}.",
          action.name, kMaxActions,
          action.numeric() ? ", or put a dose or a price into a few bins with --levels" : "");
    }
  });
  if (numbers.size() < 2) {
    fail(
        "the action, {}, has fewer than two different values in rows that are available and have a "
        "reward, so there is nothing to compare",
        action.name);
  }
  log.action_names.clear();
  for (auto& [value, number] : numbers) {
    number = static_cast<std::uint8_t>(log.action_count());
    log.action_names.push_back(action.text_of(value));
  }
  log.each(
      [&](std::size_t step) { log.actions[step] = numbers[action.key(log.order.rows[step])]; });
}

void read_actions(const DataFrame& frame, const Options& options, const Settings& settings,
                  Decisions& log, std::vector<std::string>& warnings) {
  const Series& action = frame.column(options.action);
  const std::vector<std::uint32_t> rows = find_decisions(frame, options, log);
  const std::size_t levels = settings.size("levels");
  log.dosed = levels > 0 || looks_like_a_dose(action, rows, kMaxActions);
  if (log.dosed) {
    if (!options.propensity.empty() || options.constant_propensity) {
      fail(
          "{} is put into levels or bins, so a propensity of its exact value is of no use. Leave "
          "--propensity out, and pass --randomized if it was set at random.",
          action.name);
    }
    return number_actions(dose_levels(action, rows, levels > 0 ? levels : kDefaultLevels), log);
  }
  number_actions(action, log);
  const std::vector<bool> dropped =
      stray_actions(frame, options.action, log, is_robust(settings), warnings);
  if (std::ranges::count(dropped, true) == 0) return;
  log.each([&](std::size_t step) {
    if (dropped[log.actions[step]]) log.actions[step] = Decisions::kNone;
  });
  log.incomplete += log.count;
  number_actions(action, log);
  log.incomplete -= log.count;
}

void read_costs(const Options& options, Decisions& log) {
  const std::vector<std::string>& names = log.action_names;
  log.costs.resize(names.size());
  for (const auto& [name, cost] : options.costs) {
    const std::optional<Numeral> number = Numeral::parse(name, '.');
    const auto alike = [&, given = std::string_view(name)](const std::string& own) {
      const std::optional<Numeral> value = Numeral::parse(own, '.');
      return same_word(own, given) || (number && value && number->real == value->real);
    };
    auto found = std::ranges::find(names, name);
    if (found == names.end()) found = std::ranges::find_if(names, alike);
    if (found == names.end()) {
      fail("--cost names the action \"{:.60}\", and the actions are {:.600}", name,
           fmt::to_string(fmt::join(names, ", ")));
    }
    if (!(std::abs(cost) <= 1e100)) fail("the cost of {} is {}, which is out of range", name, cost);
    log.costs[found - names.begin()] = cost;
  }
}

void read_rewards(const Series& column, Decisions& log) {
  for (const std::uint32_t row : log.order.rows) log.rewards.push_back(column.number(row));
  double total = 0;
  bool amounts = true;
  log.each([&](std::size_t step) {
    total += log.rewards[step];
    amounts = amounts && log.rewards[step] >= 0;
    log.rewards[step] -= log.costs[log.actions[step]];
  });
  if (amounts && total > 0) log.mean_of_amounts = total / static_cast<double>(log.count);
  // A running mean, which is exact for a constant reward.
  double seen = 0;
  double squares = 0;
  log.each([&](std::size_t step) {
    const double offset = log.rewards[step] - log.mean_reward;
    log.mean_reward += offset / ++seen;
    squares += offset * (log.rewards[step] - log.mean_reward);
  });
  log.reward_deviation = std::sqrt(squares / seen);
  std::ranges::replace_if(
      log.rewards, [](double reward) { return std::isnan(reward); }, log.mean_reward);
}

bool could_be_cells(const Series& column) {
  std::unordered_set<std::int64_t> keys;
  for (std::size_t row = 0; row < column.size() && keys.size() <= kMaxObservations; ++row)
    keys.insert(column.key(row));
  return keys.size() <= kMaxObservations;
}

void read_observation(const DataFrame& frame, const Options& options, bool robust, Decisions& log,
                      std::vector<std::string>& warnings) {
  Variable& joint = log.observation;
  joint = constant_variable(log.steps());
  joint.name = "observation";
  joint.sources = options.observation;
  std::ranges::sort(joint.sources);
  joint.sources.erase(std::unique(joint.sources.begin(), joint.sources.end()), joint.sources.end());
  double grid = 1;
  for (const std::string& name : joint.sources) {
    const Series& column = frame.column(name);
    const bool whole = column.numeric() && std::ranges::none_of(column.reals, [](double value) {
                         return value > std::floor(value);
                       });
    const Variable& part = log.parts.emplace_back(
        variable_of(column, log.order.rows, {whole ? 64U : 8U, 4, kMaxObservations}));
    if (whole && part.binned && could_be_cells(column)) {
      warnings.push_back(fmt::format(
          "In the observation, {} has over 64 whole values, so it was binned at its quartiles. If "
          "they are codes without an order, name it in --categorical.",
          name));
    }
    grid *= static_cast<double>(part.count());
  }
  const auto room =
      static_cast<double>(std::clamp<std::size_t>(log.count / kMinCellRows, 5, kMaxObservations));
  for (const Variable& part : log.parts) {
    const std::string& name = part.name;
    if (robust && part.binned && grid > room) {
      std::erase(joint.sources, name);
      continue;
    }
    const auto cell = [&](std::size_t step) {
      return (joint.levels[step] * part.count()) + part.levels[step];
    };
    std::vector<std::uint16_t> numbers(joint.count() * part.count());
    for (std::size_t step = 0; step < log.steps(); ++step) numbers[cell(step)] = 1;
    if (static_cast<std::size_t>(std::ranges::count(numbers, 1)) > kMaxObservations) {
      fail(
          "with {}, the observation has more than the limit of {} cells. Move it, or others of {}, "
          "from --observation to the candidates.",
          name, kMaxObservations, fmt::join(joint.sources, ", "));
    }
    std::vector<std::string> labels;
    for (std::size_t old = 0; old < numbers.size(); ++old) {
      if (numbers[old] == 0) continue;
      numbers[old] = static_cast<std::uint16_t>(labels.size());
      const std::string& before = joint.labels[old / part.count()];
      labels.push_back(fmt::format("{}{}{} is {}", before, before.empty() ? "" : " and ", name,
                                   part.labels[old % part.count()]));
    }
    for (std::size_t step = 0; step < log.steps(); ++step) joint.levels[step] = numbers[cell(step)];
    joint.labels = std::move(labels);
  }
}

void read_propensities(const DataFrame& frame, const Options& options, Decisions& log) {
  const auto& constant = options.constant_propensity;
  if (options.propensity.empty() && !constant) return;
  const bool of_second = options.propensity_of_second.value_or(constant && log.action_count() == 2);
  if (of_second && log.action_count() != 2) {
    fail("a propensity of the second action needs two actions, and {} has {}", options.action,
         log.action_count());
  }
  if (constant && !(*constant > 0 && *constant < 1))
    fail("--propensity must lie between 0 and 1, not {}", *constant);
  const Series* column = constant ? nullptr : &frame.column(options.propensity);
  if (column != nullptr && !column->numeric())
    fail("the propensity, {}, must be a number", column->name);
  log.weights.resize(log.steps());
  log.each([&](std::size_t step) {
    const std::size_t row = log.order.rows[step];
    const double given = column == nullptr ? constant.value_or(0) : column->number(row);
    const double probability = of_second && log.actions[step] == 0 ? 1 - given : given;
    if (!(probability >= 1e-12 && probability <= 1)) {
      fail(
          "{}: the propensity is {}, but the probability of an action that was taken is above 0 "
          "and at "
          "most 1.{}",
          frame.place(row), std::isnan(given) ? "missing" : fmt::format("{}", given),
          given < 0 ? " If it is a logarithm, take its exponential." : "");
    }
    log.weights[step] =
        static_cast<float>(1 / (static_cast<double>(log.action_count()) * probability));
  });
}

}  // namespace

Decisions read_decisions(const DataFrame& frame, const Options& options,
                         std::vector<std::string>& warnings) {
  const Settings settings = configure(options.settings);
  Decisions log{put_in_order(frame, episode_columns(options), warnings)};
  read_actions(frame, options, settings, log, warnings);
  read_costs(options, log);
  read_rewards(frame.column(options.reward), log);
  read_observation(frame, options, is_robust(settings), log, warnings);
  read_propensities(frame, options, log);
  if (!options.available.empty()) {
    const Series& flags = frame.column(options.available);
    const auto blank = std::ranges::count_if(log.order.rows,
                                             [&](std::uint32_t row) { return flags.missing(row); });
    if (blank > 0)
      warnings.push_back(fmt::format("Rows taken as unavailable, as {} is missing: {}.",
                                     options.available, blank));
  }
  if (log.reward_deviation == 0) {
    warnings.emplace_back(
        "Every decision has the same reward, so the immediate reward can show nothing. If what "
        "matters is how long an episode lasts, pass --terminal and --discount.");
  }
  if (log.incomplete > 0) {
    warnings.push_back(fmt::format(
        "Rows left out as decisions, for lack of an action or a reward: {}.", log.incomplete));
  }

  std::vector<std::uint8_t> halves(log.order.unit_count());
  std::fill_n(halves.begin(), halves.size() / 2, 1);
  Random(options.seed).shuffle(std::span(halves));
  for (const std::uint32_t unit : log.order.units) log.halves.push_back(halves[unit]);
  std::vector<std::uint8_t> lots(halves.size());
  for (std::size_t unit = 0; unit < lots.size(); ++unit) lots[unit] = unit % Decisions::kLots;
  Random(options.seed, 4).shuffle(std::span(lots));
  for (const std::uint32_t unit : log.order.units) log.lots.push_back(lots[unit]);
  return log;
}

}  // namespace peephole::audit
