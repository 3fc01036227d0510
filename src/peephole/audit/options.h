#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "peephole/core/settings.h"
#include "peephole/log/ordering.h"

namespace peephole::audit {

/// Which columns mean what. An empty name is a role that no column has.
struct Options {
  std::string action;
  std::string reward;
  /// What the policy sees already.
  std::vector<std::string> observation;
  /// Without them, `terminal` ends the episodes, or each of several sources is one, or each row.
  std::vector<std::string> episode;
  /// What is independent: a person, say. Without it, an episode.
  std::string unit;
  std::string time;
  /// The probability with which the logger took its action.
  std::string propensity;
  /// In its place, one probability for all rows: of the second action if there are two.
  std::optional<double> constant_propensity;
  /// Whether a propensity is that of the second action. By default, a constant is and a column
  /// is not.
  std::optional<bool> propensity_of_second;
  std::string available;
  std::string terminal;
  /// Without them, every column that has no role.
  std::optional<std::vector<std::string>> candidates;
  /// Without it, both 0 and 0.9 are tried.
  std::optional<double> discount;
  /// The smallest gain per decision that is worth acting on. Without it, a tenth of the reward's
  /// standard deviation, or of its mean if that is less and no reward is negative.
  std::optional<double> min_gain;
  std::uint64_t seed = 0;
  /// 0 takes one for each core. The answer does not depend on it.
  std::size_t threads = 0;
  /// Any of audit::declared_settings, by key. They win over the fields above.
  Overrides settings;
  /// What an action costs each time, in reward, by its name. It is taken from the reward.
  std::map<std::string, double> costs;
  /// The columns that were recorded after the decision. If it is given, even empty, all the others
  /// are known to have come before, and the verdict is never "depends".
  std::optional<std::vector<std::string>> after;
};

[[nodiscard]] inline EpisodeColumns episode_columns(const Options& options) {
  return {options.unit, options.episode, options.time, options.terminal};
}

}  // namespace peephole::audit
