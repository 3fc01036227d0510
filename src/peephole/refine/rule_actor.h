#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "peephole/env/feature.h"
#include "peephole/refine/teacher.h"
#include "peephole/rules/rule.h"

namespace peephole::refine {

/// Plays a rule on a task, one step at a time, as `rules::apply` would on a log of those steps. It
/// keeps what the rule reads of the episode's past, so use one for each environment.
class RuleActor {
 public:
  /// `actions` are their names. Throws if the rule names what the task lacks.
  RuleActor(const rules::Rule& rule, std::span<const Feature> features,
            std::span<const std::string> actions, std::int64_t first_action);

  /// The action's number, counted from 0. The observation may leave out the last features, if the
  /// rule does not read them.
  std::uint32_t act(const Teacher::Step& step);

  [[nodiscard]] bool reads_the_past() const { return !pieces_.empty(); }
  [[nodiscard]] bool reads_rewards() const { return reads_rewards_; }

 private:
  struct Node {
    /// Each with its sign: a feature, or after those a piece.
    std::vector<std::pair<std::size_t, double>> terms;
    double threshold = 0;
    bool by_name = false;
    std::vector<double> members;
    bool if_missing = false;
    std::size_t yes = 0;
    std::size_t no = 0;
    std::uint32_t action = 0;
  };

  [[nodiscard]] Node compiled(const rules::Condition& condition, std::span<const Feature> variables,
                              std::span<const std::string> names, std::vector<Signal>& signals);

  std::vector<Node> nodes_;
  std::size_t features_;
  /// The fewest values that an observation may have.
  std::size_t needed_ = 0;
  bool reads_rewards_ = false;
  History history_;
  std::vector<float> pieces_;
};

}  // namespace peephole::refine
