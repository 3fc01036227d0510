#include "peephole/audit/inference/rule_search.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "peephole/audit/inference/means.h"
#include "peephole/audit/inference/threshold.h"
#include "peephole/audit/inference/tree_rule.h"
#include "peephole/core/random.h"

namespace peephole::audit {
namespace {

/// Rows x actions that choose the bins. The cuts are then moved, and valued, on all rows.
constexpr double kMaxSearched = 500'000;
/// Pairs of columns x actions.
constexpr double kMaxPairWork = 50'000;
/// In standard errors, for five columns and two actions. Where one action is clearly best, noise
/// seldom gains this much. Where the actions tie, a split that it buys costs nothing.
constexpr double kSplitPrice = 0.5;
/// For each part, the one of kFits that has seen just those before it.
constexpr std::array<std::optional<std::size_t>, kParts> kForeseeing{{{}, {}, 5, 6, 4}};

std::size_t part_of(const Decisions& log, std::size_t step) { return log.lots[step] % kParts; }

TreeSample tree_sample(const Scores& scores) {
  const Decisions& log = scores.log();
  const double share = kMaxSearched / static_cast<double>(log.count * log.action_count());
  std::array<std::vector<std::uint32_t>, kParts> parts;
  Random random;
  log.each([&](std::size_t step) {
    if (random.chance(share)) parts[part_of(log, step)].push_back(static_cast<std::uint32_t>(step));
  });
  TreeSample sample;
  for (std::size_t part = 0; part < kParts; ++part) {
    sample.steps.insert(sample.steps.end(), parts[part].begin(), parts[part].end());
    sample.starts[part + 1] = sample.steps.size();
  }
  // In the reward's deviations, so that floats hold their squares.
  const double unit = log.reward_deviation > 0 ? log.reward_deviation : 1;
  sample.leads = Table<float>(sample.steps.size(), log.action_count() - 1);
  for (std::size_t row = 0; row < sample.steps.size(); ++row) {
    const std::size_t step = sample.steps[row];
    for (std::size_t action = 1; action < log.action_count(); ++action) {
      sample.leads[row][action - 1] = static_cast<float>(
          log.stabiliser(step) * (scores(step, action) - scores(step, 0)) / unit);
    }
  }
  return sample;
}

}  // namespace

RuleSearch::RuleSearch(const DataFrame& frame, const Options& options, const Scores& scores,
                       JobRunner run)
    : frame_(frame),
      options_(options),
      scores_(scores),
      log_(scores.log()),
      run_(std::move(run)),
      sample_(tree_sample(scores)),
      baselines_(fitted({})) {
  std::vector<Piece> observed;
  observed.reserve(log_.parts.size());
  for (const Variable& part : log_.parts) observed.push_back({.variable = part.name});
  if (observed.empty()) return;
  add_columns(observed);
  // Where the observation says nothing, the baseline should be one action, and no tree of noise.
  const Trees trees = fitted(all_columns());
  ClusteredMean gain;
  log_.each([&](std::size_t step) {
    gain.add(log_.order.units[step], held_out(trees, step) - held_out(baselines_, step));
  });
  if (gain.value() > std::sqrt(gain.variance())) baselines_ = trees;
}

void RuleSearch::add_columns(std::span<const Piece> pieces) {
  const std::size_t first = columns_.size();
  columns_.resize(first + pieces.size());
  run_(pieces.size(), [&](std::size_t index) {
    const std::string& name = pieces[index].variable;
    columns_[first + index].emplace(frame_, log_, pieces[index],
                                    name == options_.action || name == options_.reward,
                                    sample_.steps);
  });
}

std::vector<const RuleColumn*> RuleSearch::all_columns() const {
  std::vector<const RuleColumn*> columns(columns_.size());
  std::ranges::transform(columns_, columns.begin(), [](const auto& own) { return &own.value(); });
  return columns;
}

std::size_t RuleSearch::search(std::span<const Piece> candidates) {
  const auto observed = static_cast<std::ptrdiff_t>(columns_.size());
  add_columns(candidates);
  std::vector<const RuleColumn*> columns = all_columns();
  const auto room = static_cast<std::size_t>(
      std::min(std::sqrt(2 * kMaxPairWork / static_cast<double>(log_.action_count())),
               std::max(16.0, static_cast<double>(log_.count) / 20)));
  const std::size_t dropped = candidates.size() - std::min(candidates.size(), room);
  if (dropped > 0) {
    std::vector<std::pair<double, const RuleColumn*>> ranked;
    for (const RuleColumn* column : std::span(columns).subspan(observed))
      ranked.emplace_back(-single_gain(sample_, *column), column);
    std::ranges::stable_sort(ranked, {}, [](const auto& own) { return own.first; });
    columns.resize(observed);
    for (const auto& own : std::span(ranked).first(room)) columns.push_back(own.second);
  }
  trees_ = fitted(columns);
  return dropped;
}

Trees RuleSearch::fitted(std::span<const RuleColumn* const> columns) const {
  // The best of many cuts and actions gains more from noise.
  const double choices = std::max<double>(static_cast<double>(columns.size()), 5) *
                         static_cast<double>(log_.action_count());
  Trees trees = best_trees(sample_, columns, kSplitPrice * std::sqrt(std::log10(choices)), run_);
  run_(trees.size(), [&](std::size_t fit) {
    for (const std::size_t place : {1, 2, 0}) move_cut(trees[fit], place, kFits[fit]);
  });
  return trees;
}

/// A threshold goes to its best place within two bins. A name changes sides on clear evidence.
void RuleSearch::move_cut(Tree& tree, std::size_t place, unsigned parts) const {
  constexpr std::size_t kReach = 2;
  Tree::Split& split = tree.splits[place];
  if (split.column == nullptr) return;
  const RuleColumn& column = *split.column;
  const auto ranges = static_cast<std::size_t>(std::countr_one(split.bins));
  if (!column.named() && ranges == 0) return;
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  if (!column.named() && ranges > kReach) low = column.edges[ranges - 1 - kReach];
  if (ranges - 1 + kReach < column.edges.size()) high = column.edges[ranges - 1 + kReach];

  std::vector<Stake> stakes;
  std::vector<std::array<double, 2>> by_bin(column.bin_count);
  log_.each([&](std::size_t step) {
    const std::uint32_t row = log_.order.rows[step];
    const double value = column.values->number(row);
    if (!column.named() && !(value > low && value <= high)) return;
    if (((parts >> part_of(log_, step)) & 1U) == 0) return;
    if (place > 0 && tree.splits[0](row) != (place == 1)) return;
    const auto action = [&](std::size_t side) {
      return place > 0 ? tree.actions[(2 * (place - 1)) + side]
                       : tree.actions[(2 * side) + (tree.splits[1 + side](row) ? 0 : 1)];
    };
    const double gain =
        log_.stabiliser(step) * (scores_(step, action(0)) - scores_(step, action(1)));
    if (!column.named()) return stakes.push_back({column.values->key(row), row, gain});
    by_bin[column.bin_of(row)][0] += gain;
    by_bin[column.bin_of(row)][1] += gain * gain;
  });
  for (std::size_t bin = 0; bin < by_bin.size(); ++bin) {
    const auto [total, squares] = by_bin[bin];
    if (total > std::sqrt(squares)) split.bins |= std::uint64_t{1} << bin;
    if (total < -std::sqrt(squares)) split.bins &= ~(std::uint64_t{1} << bin);
  }
  if (const auto best = best_place(std::move(stakes))) {
    const auto rounded = column.values->type == Series::Type::kTime ? roundest_time : roundest;
    split.threshold =
        rounded(column.values->number(best->first.row), column.values->number(best->second.row));
  }
}

double RuleSearch::held_out(const Trees& trees, std::size_t step) const {
  return scores_(step, trees[part_of(log_, step)](log_.order.rows[step]));
}

std::optional<std::size_t> RuleSearch::foreseen(std::size_t step) const {
  const std::optional<std::size_t> fit = kForeseeing[part_of(log_, step)];
  return fit ? std::optional(trees_[*fit](log_.order.rows[step])) : std::nullopt;
}

double RuleSearch::p() const {
  ClusteredMean gain;
  log_.each([&](std::size_t step) {
    const std::optional<std::size_t> fit = kForeseeing[part_of(log_, step)];
    if (!fit) return;
    const std::size_t row = log_.order.rows[step];
    gain.add(log_.order.units[step],
             log_.stabiliser(step) *
                 (scores_(step, trees_[*fit](row)) - scores_(step, baselines_[*fit](row))));
  });
  return gain.p();
}

Recommendation RuleSearch::recommendation(bool with_candidates) const {
  const Trees& trees = with_candidates ? trees_ : baselines_;
  ClusteredMean gain;
  ClusteredMean over_log;
  // What is valued is the trees that left a part out, and what is saved is the one fitted on all.
  // Where those disagree, so may their worth, and that widens the intervals.
  ClusteredMean gain_doubt;
  ClusteredMean log_doubt;
  std::array<double, 4> shares{};
  // The better of two actions is judged by their one lead, whose interval holds whichever that is.
  // Folds that flip between them would only add noise, and contradict the table of effects.
  const bool one_of_two =
      !with_candidates && log_.action_count() == 2 && baseline().splits[0].column == nullptr;
  log_.each([&](std::size_t step) {
    const std::size_t row = log_.order.rows[step];
    const std::uint32_t unit = log_.order.units[step];
    const std::size_t leaf = trees.back().leaf(row);
    const double rival = one_of_two ? scores_(step, baseline()(row)) : held_out(baselines_, step);
    const double own = with_candidates ? held_out(trees, step) : rival;
    const double change = scores_(step, trees.back().actions[leaf]) - own;
    shares[leaf] += 1 / static_cast<double>(log_.count);
    gain.add(unit, own - rival);
    over_log.add(unit, own - scores_.outcome()[step]);
    gain_doubt.add(unit, change - (scores_(step, baseline()(row)) - rival));
    log_doubt.add(unit, change);
  });
  Recommendation made = described(trees.back(), shares, log_, options_);
  made.gain = gain.value();
  made.interval = gain.interval(gain_doubt.variance());
  made.gain_over_log = over_log.value();
  // Where propensities vary, each action's gain weighs the rows in its own way, so the choice
  // between the two is paid for: a 97.5% interval has 1.31 times the variance of a 95% one.
  const double for_choice = one_of_two && log_.uneven ? 0.31 * over_log.variance() : 0;
  made.interval_over_log = over_log.interval(log_doubt.variance() + for_choice);
  return made;
}

}  // namespace peephole::audit
