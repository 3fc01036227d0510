#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "peephole/audit/auditor.h"
#include "peephole/audit/review/worksheet.h"

namespace peephole::audit {

/// A yes or no that could join the observation.
struct Choice {
  std::string feature;
  /// What holds where it is yes, as in "age > 40".
  std::string condition;
  /// With a finding's two sides, as in refine::agreement.
  double agreement = 0;
};

/// A designer's own column, tested on units that the designer was not shown.
struct OwnColumn {
  /// It is significant only if its p-value is at most `level`.
  Finding finding;
  double level = 0;
  std::size_t units = 0;
  /// Its best cut, as the observation would get it. It is missing outside the rows held out.
  Series sensor;
};

/// An audit that a designer steers: each accepted cut joins the observation, and the log is then
/// audited again. While a designer's own column is in it, only the rows held out are audited:
/// elsewhere that column is unknown, or was written with the outcomes in sight. A call that throws
/// changes nothing.
class Review {
 public:
  Review(DataFrame frame, Options options, std::function<void()> check_interrupt = {});

  [[nodiscard]] const Result& result() const { return auditor_->result(); }
  [[nodiscard]] const Worksheet& worksheet() const { return *worksheet_; }
  [[nodiscard]] const std::vector<std::string>& observation() const { return options_.observation; }

  /// The cuts of every column and memory that counts, in the order of their agreement with the
  /// sides of this significant finding's first rule. For "", in the order of the findings.
  [[nodiscard]] std::vector<Choice> choices(std::string_view finding) const;
  /// What one of them is worth. Its significance allows for all that the designer could have tried.
  [[nodiscard]] Finding value(const Choice& choice) const;
  void accept(const Choice& choice);
  void accept(const OwnColumn& own);
  /// Takes back the last acceptance.
  void undo();

  [[nodiscard]] std::string download(char decimal) const;
  /// A checksum of an uploaded column in the rows held out, or "" if it has one value there.
  [[nodiscard]] std::string mark(const DataFrame& upload, const std::string& name) const;
  /// Tests one column of a download that has come back. `number` counts the columns tested on this
  /// log, from 1: over any number of them, the probability of one false pass stays below 5%.
  [[nodiscard]] OwnColumn test(const DataFrame& upload, const std::string& name,
                               std::size_t number) const;

 private:
  void observe(Series sensor);
  void audit_again();

  DataFrame frame_;
  Options options_;
  std::function<void()> check_interrupt_;
  /// What the auditor reads in place of the frame, if it leaves rows out.
  std::unique_ptr<DataFrame> narrowed_;
  std::unique_ptr<Auditor> auditor_;
  std::unique_ptr<Worksheet> worksheet_;
  /// Of the log as it was given.
  std::size_t columns_;
  std::size_t cuts_ = 0;
  std::vector<std::string> outcomes_;
  /// The names of the own columns that have ever been accepted.
  std::vector<std::string> own_sensors_;
};

}  // namespace peephole::audit
