#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "peephole/history/piece.h"
#include "peephole/rules/rule.h"

namespace peephole::audit {

/// How JSON holds NaN and the infinities: as null, which every reader takes, or as NaN, Infinity
/// and -Infinity, which Python and JSON5 readers take.
enum class NonFinite : std::uint8_t { kNull, kLiteral };

/// How the best action in one observation changes with a feature.
struct Rule {
  struct Side {
    /// What holds there, as in "age <= 40".
    std::string condition;
    std::string action;
    /// Of all decisions.
    double share = 0;
    /// Of that action over the best one without the feature.
    double lead = 0;
  };

  /// "" if the log has no observation.
  std::string observation;
  std::string unsplit_action;
  std::array<Side, 2> sides;
};

/// A row of the log, on one side of a finding's first rule.
struct ExampleRow {
  std::string place;
  std::size_t side = 0;
  /// The feature's value.
  std::string value;
  /// The actions and rewards that led up to it, and last its own.
  std::vector<std::pair<std::string, double>> steps;
};

/// A candidate that was tested. Only a significant one has the parts after `p`.
struct Finding {
  std::string feature;
  /// "column", "history" or "latent".
  std::string kind;
  /// In reward a decision, with its 95% interval.
  double gain = 0;
  std::array<double, 2> interval{};
  bool significant = false;
  /// Why it seems to be known only after the decision, or "".
  std::string leak;
  /// After correction for its cuts and discounts, but not for the other candidates. Above
  /// 0.05 it is only a lower bound.
  double p = 1;

  /// Whether `gain` counts the immediate reward alone. Then this is the discounted estimate.
  bool immediate = true;
  std::optional<double> long_run_gain;
  /// What a model expects it to add to an episode's return. A point estimate, used for ranking.
  double projected_gain = 0;
  /// The share of decisions whose action it changes.
  double share_changed = 0;
  std::vector<Rule> rules;
  std::vector<ExampleRow> examples;
  /// The columns to add, or to remember.
  std::vector<std::string> sources;
  /// What to remember of them, if `kind` is "history".
  std::vector<Piece> pieces;

  [[nodiscard]] std::string to_json(NonFinite non_finite = NonFinite::kNull) const;
};

/// What an action earns if it is taken in every decision. Intervals are at 95%.
struct Effect {
  std::string action;
  /// The decisions in which it was taken.
  std::size_t taken = 0;
  /// Immediate, and before the cost.
  double mean_reward = 0;
  std::array<double, 2> interval{};
  double cost = 0;
  /// Over the first action, after the costs of both.
  double lead = 0;
  std::array<double, 2> lead_interval{};
};

/// A rule, with what it earns a decision on units that it has not seen. Intervals are at 95%.
struct Recommendation {
  /// A leaf.
  struct Line {
    std::vector<std::string> conditions;
    std::string action;
    /// Of all decisions.
    double share = 0;
  };

  rules::Rule rule;
  std::vector<Line> rules;
  /// The best rule on the observation alone, and the gain over that.
  rules::Rule baseline;
  double gain = 0;
  std::array<double, 2> interval{};
  /// Over the actions that were logged.
  double gain_over_log = 0;
  std::array<double, 2> interval_over_log{};
  /// Whether the gains count the immediate reward alone, and not discounted later ones too.
  bool immediate = true;
};

/// The answer under one assumption about which columns came after the decision.
struct Reading {
  /// The words of the command line that state it, and the columns that they name.
  std::vector<std::string> flags;
  std::vector<std::string> after;
  std::string verdict;
  std::string sentence;
  /// The text of the rule that it would give, if any.
  std::string rule;
};

struct Result {
  /// "add", "remember", "hidden", "nothing", "too_little_data" or "depends", and the same as a
  /// sentence.
  std::string verdict;
  std::string sentence;
  /// The one behind the verdict first, then the other significant ones by projected gain.
  std::vector<Finding> findings;
  /// Flagged columns that the user did not name. They have no say in the verdict.
  std::vector<Finding> leaks;
  std::vector<std::string> warnings;
  /// Columns that the bound does not cover: leaks, and those that could not be tested.
  std::vector<std::string> set_aside;

  /// No cut of a candidate, nor any rule that showed a gain, is worth more than this a decision, at
  /// 95%: at `discount` if one was given, and otherwise in immediate reward, with the bound at 0.9
  /// beside it.
  double bound = 0;
  std::optional<double> long_run_bound;
  std::optional<double> discount;
  double min_gain = 0;
  /// About how many more units would bring the bound down to `min_gain`.
  std::size_t more_units = 0;
  /// The same search, with each candidate's values shuffled.
  std::size_t shuffled_findings = 0;
  double shuffled_gain = 0;

  std::size_t rows = 0;
  std::size_t decisions = 0;
  std::size_t unavailable = 0;
  std::size_t incomplete = 0;
  std::size_t duplicates = 0;
  std::size_t episodes = 0;
  std::size_t units = 0;
  std::size_t observations = 0;
  std::vector<std::string> actions;
  double mean_reward = 0;
  double reward_deviation = 0;
  bool propensities_estimated = false;
  /// How columns were binned, and which were left out.
  std::vector<std::string> notes;

  /// Whether the actions were said to be assigned at random.
  bool randomized = false;
  /// These are all empty under the method "weighted".
  std::vector<Effect> effects;
  /// Without a finding, it is the best rule on the observation alone, or with "too_little_data"
  /// a best guess on the candidates. There is none with "depends", or with fewer than five units.
  std::optional<Recommendation> policy;
  /// The best rule on the candidates, if no finding supports it.
  std::optional<Recommendation> unproven_policy;
  /// With the verdict "depends", the two that disagree.
  std::vector<Reading> answers;
  /// Whether the actions are levels of a quantity.
  bool dosed = false;
  /// The decisions behind the effects and the rules' gains: `decisions`, and any further rows.
  std::size_t valued = 0;

  /// What `peephole audit --json` prints, less the keys on files and on a designer's answers.
  [[nodiscard]] std::string to_json(NonFinite non_finite = NonFinite::kNull) const;
};

}  // namespace peephole::audit
