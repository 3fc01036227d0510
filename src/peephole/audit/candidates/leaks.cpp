#include "peephole/audit/candidates/leaks.h"

#include <fmt/format.h>

#include <algorithm>

#include "peephole/audit/inference/balance.h"
#include "peephole/audit/inference/propensities.h"
#include "peephole/core/matrix.h"
#include "peephole/core/random.h"
#include "peephole/core/threads.h"

namespace peephole::audit {
namespace {

/// Fits tables on one half of a sample of the decisions, and judges them on the other.
class Fits {
 public:
  explicit Fits(const Decisions& log) : log_(log) {
    constexpr double kSample = 8000;
    Random random;
    log.each([&](std::size_t step) {
      if (random.chance(kSample / static_cast<double>(log.count))) steps_.push_back(step);
    });
  }

  /// The mean squared error in the reward, from the mean of each step's cell.
  template <typename CellOf>
  [[nodiscard]] double reward_error(std::size_t cells, const CellOf& cell_of) const {
    Table<double> counts(2, cells);
    Table<double> sums(2, cells);
    for (const std::size_t step : steps_) {
      ++counts[log_.halves[step]][cell_of(step)];
      sums[log_.halves[step]][cell_of(step)] += log_.rewards[step] - log_.mean_reward;
    }
    double squares = 0;
    for (const std::size_t step : steps_) {
      const std::size_t other = 1 - log_.halves[step];
      const double error =
          log_.rewards[step] - log_.mean_reward -
          (sums[other][cell_of(step)] / std::max(counts[other][cell_of(step)], 1.0));
      squares += error * error;
    }
    return squares / static_cast<double>(steps_.size());
  }

  /// How often the commonest target in a step's cell is not its own.
  template <typename Target, typename CellOf>
  [[nodiscard]] double miss_rate(const std::vector<Target>& targets, std::size_t levels,
                                 std::size_t cells, const CellOf& cell_of) const {
    const auto own = [&](std::size_t step) { return (2 * cell_of(step)) + log_.halves[step]; };
    Table<std::uint16_t> counts(2 * cells, levels);
    std::vector<Target> commonest(2 * cells);
    for (const std::size_t step : steps_) {
      const std::size_t cell = own(step);
      if (++counts[cell][targets[step]] > counts[cell][commonest[cell]])
        commonest[cell] = targets[step];
    }
    const auto misses = std::ranges::count_if(
        steps_, [&](std::size_t step) { return commonest[own(step) ^ 1U] != targets[step]; });
    return static_cast<double>(misses) / static_cast<double>(steps_.size());
  }

  /// Whether `miss_rate` is surely `rate` or more. Two steps of one cell and half that differ hold
  /// a miss, so unrelated columns show it in their first steps, which keeps the search among all
  /// pairs of columns cheap. `waiting` is scratch.
  template <typename CellOf>
  [[nodiscard]] bool surely_misses(double rate, const Variable& target, std::size_t cells,
                                   const CellOf& cell_of,
                                   std::vector<std::int32_t>& waiting) const {
    waiting.assign(2 * cells, -1);
    double misses = 0;
    for (const std::size_t step : steps_) {
      std::int32_t& earlier = waiting[(2 * cell_of(step)) + log_.halves[step]];
      const bool differ = earlier >= 0 && earlier != target.levels[step];
      earlier = differ ? -1 : target.levels[step];
      if (differ && ++misses / static_cast<double>(steps_.size()) >= rate) return true;
    }
    return false;
  }

 private:
  const Decisions& log_;
  std::vector<std::size_t> steps_;
};

/// A fit that misses at most this often is a function, and one that misses this often is none.
constexpr double kAlways = 0.01;
constexpr double kOften = 0.05;

std::size_t changes(const Variable& column) {
  std::size_t count = 0;
  for (std::size_t step = 1; step < column.levels.size(); ++step)
    count += column.levels[step] != column.levels[step - 1] ? 1 : 0;
  return count;
}

}  // namespace

std::vector<std::string> find_leaks(const Decisions& log, std::span<const Variable> columns,
                                    bool clustered, std::size_t threads) {
  const Fits fits(log);
  const std::size_t actions = log.action_count();
  const auto action = [&](std::size_t step) -> std::size_t { return log.actions[step]; };
  const auto level_of = [](const Variable& column) {
    return [&column](std::size_t step) -> std::size_t { return column.levels[step]; };
  };
  const auto with_action = [&](const Variable& column) {
    return [&log, &column](std::size_t step) {
      return (column.levels[step] * log.action_count()) + log.actions[step];
    };
  };
  const double unexplained =
      std::min(fits.reward_error(actions, action),
               fits.reward_error(log.observation.count() * actions, with_action(log.observation)));
  const bool action_is_open = fits.miss_rate(log.actions, actions, log.observation.count(),
                                             level_of(log.observation)) > kOften;
  std::vector<std::size_t> restlessness(columns.size());
  std::ranges::transform(columns, restlessness.begin(), changes);

  const double level = 0.001 / static_cast<double>(columns.size());
  const auto reason = [&](std::size_t index) -> std::string {
    const Variable& column = columns[index];
    if (log.weights.empty() ? action_is_open && fits.miss_rate(log.actions, actions, column.count(),
                                                               level_of(column)) < kAlways
                            : agreement_with_propensities(log, column) < level &&
                                  (!clustered || balance_by_unit(log, column) < level)) {
      return log.weights.empty() ? std::string(kGivesActionAway)
                                 : "it predicts the action beyond what the propensities allow";
    }
    if (fits.reward_error(column.count() * actions, with_action(column)) < 0.1 * unexplained) {
      return "with the action, it explains nearly all of the reward";
    }
    std::vector<std::int32_t> scratch;
    for (std::size_t other = 0; other < columns.size(); ++other) {
      const Variable& cause = columns[other];
      if (restlessness[other] < restlessness[index] &&
          !fits.surely_misses(kAlways, column, cause.count() * actions, with_action(cause),
                              scratch) &&
          fits.miss_rate(column.levels, column.count(), cause.count() * actions,
                         with_action(cause)) < kAlways &&
          fits.miss_rate(column.levels, column.count(), cause.count(), level_of(cause)) > kOften) {
        return fmt::format("it follows from the action and {}", cause.name);
      }
    }
    return "";
  };
  std::vector<std::string> reasons(columns.size());
  each_job(columns.size(), threads, [&](std::size_t index) { reasons[index] = reason(index); });
  return reasons;
}

}  // namespace peephole::audit
