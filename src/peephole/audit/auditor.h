#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "peephole/audit/inference/adjustment.h"
#include "peephole/audit/inference/trial.h"

namespace peephole::audit {

class RuleSearch;

/// One audit, which keeps its candidates and its tester for further questions.
class Auditor {
 public:
  struct Entry {
    Variable variable;
    /// Why it seems to be known only after the decision, or "".
    std::string leak;
    Trial trial;
    Finding shuffled;
    /// The column whose history it is, if that is a candidate too.
    std::optional<std::size_t> parent;
    /// Whether it has a say in the verdict.
    bool counts = true;
  };

  /// Reads the decisions. `frame` and `options` must outlive it.
  Auditor(const DataFrame& frame, const Options& options, std::function<void()> check_interrupt);
  Auditor(const Auditor&) = delete;
  Auditor& operator=(const Auditor&) = delete;
  ~Auditor() = default;

  /// Once. If `quotable` is given, examples come only from the rows that it flags.
  const Result& run(const std::vector<bool>& quotable = {});

  [[nodiscard]] const Decisions& log() const { return log_; }
  /// These three are for after `run`.
  [[nodiscard]] const Result& result() const { return result_; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const Tester& tester() const { return *tester_; }

 private:
  /// The rule's part of Tester::kLevel. The cuts have the rest.
  static constexpr double kRuleLevel = 0.005;

  [[nodiscard]] JobRunner runner() const;
  void check_propensities();
  void add_columns();
  /// Those that are no leak.
  [[nodiscard]] std::vector<const Variable*> earlier_columns() const;
  void guess_the_logger();
  void score();
  void make_tester();
  void add_history();
  [[nodiscard]] std::vector<Variable> screened_history(
      std::span<const Variable* const> columns) const;
  void add_tails();
  void test();
  void certify();
  void trace_hidden_state();
  void move_cuts();

  // These are in recommending.cpp.
  [[nodiscard]] const Scores& scores_of(bool immediate) const;
  void divide_cells();
  [[nodiscard]] std::vector<Piece> rule_candidates() const;
  void recommend();
  void guess_where_data_are_few();
  bool add_rule_as_finding(const RuleSearch& search, const Recommendation& rule);

  void weigh_readings();
  void rank(const std::vector<bool>& quotable);
  [[nodiscard]] std::vector<ExampleRow> examples(const Entry& entry,
                                                 const std::vector<bool>& quotable) const;
  void describe_the_log();
  void warn_of_thin_data();

  const DataFrame& frame_;
  const Options& options_;
  std::function<void()> check_interrupt_;
  Settings settings_;
  bool robust_;
  std::size_t threads_;
  Result result_;
  Decisions log_;
  /// Without propensities, what the logger seems to have chosen by: as one variable under the
  /// method of release 0.1, and otherwise by name.
  Variable guide_;
  std::vector<std::string> suspects_;
  Adjusted adjusted_;
  std::optional<Tester> tester_;
  /// The spare columns come first, in their order.
  std::vector<Entry> entries_;
};

}  // namespace peephole::audit
