// The part of an Auditor that learns the rule, and tests it as a candidate.
#include <algorithm>
#include <utility>

#include "peephole/audit/auditor.h"
#include "peephole/audit/inference/rule_search.h"
#include "peephole/core/error.h"

namespace peephole::audit {
namespace {

/// The pieces of this many candidates from the past are offered to the rule.
constexpr std::size_t kMaxRecalled = 4;

/// For each action, where the rule takes it.
std::vector<std::string> regions_of(const Recommendation& rule, const Decisions& log) {
  std::vector<std::string> regions;
  for (const std::string& action : log.action_names) {
    std::vector<std::string> paths;
    for (const Recommendation::Line& line : rule.rules) {
      if (line.action == action)
        paths.push_back(fmt::to_string(fmt::join(line.conditions, ", and ")));
    }
    regions.push_back(paths.size() > 1 ? fmt::format("({})", fmt::join(paths, ") or ("))
                                       : fmt::to_string(fmt::join(paths, "")));
  }
  return regions;
}

/// The action of a tree, with the conditions that lead to it as its label.
Variable choice_of(const Tree& tree, const Recommendation& rule, const Decisions& log) {
  Variable choice{.labels = regions_of(rule, log), .spelled = true};
  for (const std::uint32_t row : log.order.rows)
    choice.levels.push_back(static_cast<std::uint16_t>(tree(row)));
  return compacted(std::move(choice), log.action_count());
}

bool is_found(const Auditor::Entry& entry) {
  return entry.counts && entry.trial.finding.significant;
}

}  // namespace

const Scores& Auditor::scores_of(bool immediate) const {
  return immediate ? adjusted_.scores.front() : adjusted_.scores.back();
}

/// Bins leave room inside a cell, where any column that goes with a real observation would seem to
/// change the best action. So cells are also divided where the observation's own best rule is.
void Auditor::divide_cells() {
  const RuleSearch search(frame_, options_, scores_of(!tester_->later_rewards_count()), runner());
  const Variable choice = choice_of(search.baseline(), search.recommendation(false), log_);
  if (choice.count() < 2) return;
  Variable& cells = log_.observation;
  std::vector<std::string> labels;
  for (const std::string& before : cells.labels) {
    for (const std::string& region : choice.labels)
      labels.push_back(before.empty() ? region : fmt::format("{} and {}", before, region));
  }
  for (std::size_t step = 0; step < log_.steps(); ++step) {
    cells.levels[step] =
        static_cast<std::uint16_t>((cells.levels[step] * choice.count()) + choice.levels[step]);
  }
  cells.labels = std::move(labels);
  cells.sources.clear();
  for (const Variable& part : log_.parts) cells.sources.push_back(part.name);
  const std::size_t count = cells.count();
  cells = compacted(std::move(cells), count);
  make_tester();
}

std::vector<Piece> Auditor::rule_candidates() const {
  std::vector<Piece> pieces;
  std::vector<const Entry*> recalled;
  for (const Entry& entry : entries_) {
    const Variable& variable = entry.variable;
    if (entry.counts && variable.kind == Variable::Kind::kColumn)
      pieces.push_back({.variable = variable.name});
    // Those that were screened stood out from noise already.
    if (variable.kind == Variable::Kind::kHistory &&
        (is_found(entry) || (entry.counts && variable.correction > 1)))
      recalled.push_back(&entry);
  }
  // Beside a memory that passed the test, the others would only give the tree more noise to fit.
  if (std::ranges::any_of(recalled, [](const Entry* entry) { return is_found(*entry); }))
    std::erase_if(recalled, [](const Entry* entry) { return !is_found(*entry); });
  std::ranges::stable_sort(recalled, std::greater(),
                           [](const Entry* entry) { return entry->trial.finding.gain; });
  for (const Entry* entry : std::span(recalled).first(std::min(recalled.size(), kMaxRecalled))) {
    for (const Piece& piece : entry->variable.pieces) {
      if (std::ranges::count(pieces, piece) == 0) pieces.push_back(piece);
    }
  }
  return pieces;
}

void Auditor::recommend() {
  if (log_.order.unit_count() < kParts) return;
  const Entry* best = nullptr;
  for (const Entry& entry : entries_) {
    if (is_found(entry) && entry.variable.kind != Variable::Kind::kLatent &&
        (best == nullptr || entry.trial.finding.p < best->trial.finding.p))
      best = &entry;
  }
  bool supported = best != nullptr;
  const bool immediate =
      !tester_->later_rewards_count() && (best == nullptr || best->trial.finding.immediate);
  RuleSearch search(frame_, options_, scores_of(immediate), runner());
  Recommendation plain = search.recommendation(false);
  plain.immediate = immediate;
  plain.baseline = plain.rule;
  result_.policy = plain;
  const std::vector<Piece> candidates = rule_candidates();
  if (candidates.empty()) return;
  if (const std::size_t dropped = search.search(candidates); dropped > 0) {
    result_.notes.push_back(fmt::format(
        "The rule was searched among the {} of {} candidates with the best single cuts.",
        candidates.size() - dropped, candidates.size()));
  }
  Recommendation full = search.recommendation(true);
  full.immediate = immediate;
  full.baseline = plain.rule;
  // A rule on two columns can be worth more than any one cut. One that shows no sign of a gain says
  // nothing by its interval, which is wide as its trees disagree.
  double& bound = immediate || !result_.long_run_bound ? result_.bound : *result_.long_run_bound;
  if (search.p() <= Tester::kLevel) bound = std::max(bound, full.interval[1]);
  supported = supported || add_rule_as_finding(search, full);
  if (supported || full.rule != plain.rule)
    (supported ? result_.policy : result_.unproven_policy) = std::move(full);
}

/// A test guards a claim, but one must act either way. If a gain worth having is not ruled out, a
/// tree that earned half of that on unseen units is the better bet; noise seldom earns as much.
/// With episodes it is not taken, as its finding may have been withdrawn for a cost that comes
/// later.
void Auditor::guess_where_data_are_few() {
  std::optional<Recommendation>& unproven = result_.unproven_policy;
  if (result_.verdict != "too_little_data" || log_.sequential() || !unproven ||
      unproven->gain <= result_.min_gain / 2)
    return;
  // It was picked for a high estimate, so its interval must not rule out that it adds nothing.
  const double excess = std::max(unproven->interval[0], 0.0);
  unproven->interval[0] -= excess;
  unproven->interval_over_log[0] -= excess;
  result_.policy = std::exchange(unproven, std::nullopt);
}

/// On units that they have not seen, the trees must beat the baseline, and must also pass the test
/// of a cut, which holds in each cell of the observation and heeds later rewards.
bool Auditor::add_rule_as_finding(const RuleSearch& search, const Recommendation& rule) {
  Variable variable = choice_of(search.tree(), rule, log_);
  std::vector<std::string> names;
  for (const rules::Term& term : rule.rule.terms()) {
    names.push_back(term.text());
    const bool past = term.piece.kind != Piece::Kind::kCell;
    if (past) variable.pieces.push_back(term.piece);
    if ((past || std::ranges::count(options_.observation, term.piece.variable) == 0) &&
        std::ranges::count(variable.sources, term.piece.variable) == 0)
      variable.sources.push_back(term.piece.variable);
  }
  double p = search.p();
  if (variable.sources.empty() || p > kRuleLevel) return false;
  Variable foreseen{.labels = std::vector<std::string>(log_.action_count() + 1)};
  for (std::size_t step = 0; step < log_.steps(); ++step) {
    foreseen.levels.push_back(
        static_cast<std::uint16_t>(search.foreseen(step).value_or(log_.action_count())));
  }
  p = std::max(p, (*tester_)(compacted(foreseen, foreseen.count()), true).finding.p);
  std::ranges::sort(names);
  std::ranges::sort(variable.sources);
  variable.name =
      fmt::format("{}{}", names.size() > 1 ? "" : "ranges of ", fmt::join(names, " and "));
  variable.kind = variable.pieces.empty() ? Variable::Kind::kColumn : Variable::Kind::kHistory;
  Trial trial = (*tester_)(variable);
  if (p > kRuleLevel || trial.finding.rules.empty()) return false;
  Finding& finding = trial.finding;
  finding.significant = true;
  finding.p = p;
  finding.gain = rule.gain;
  finding.interval = rule.interval;
  finding.immediate = rule.immediate;
  entries_.push_back({.variable = std::move(variable), .trial = std::move(trial)});
  return true;
}

}  // namespace peephole::audit
