#include "peephole/audit/review/review.h"

#include <algorithm>

#include "peephole/audit/candidates/candidates.h"
#include "peephole/audit/settings.h"
#include "peephole/core/error.h"
#include "peephole/refine/designer.h"

namespace peephole::audit {
namespace {

using Entry = Auditor::Entry;

std::string condition_of(const Variable& variable, Cut cut, std::size_t side = 1) {
  return side_text(variable, cut, side, ~std::uint64_t{0});
}

/// A guess at a latent state is nothing that a designer could add.
std::vector<Cut> offered_cuts(const Entry& entry) {
  if (!entry.counts || entry.variable.kind == Variable::Kind::kLatent) return {};
  std::vector<Cut> cuts = cuts_of(entry.variable);
  if (std::ranges::count(cuts, entry.trial.cut.second, &Cut::second) == 0)
    cuts.push_back(entry.trial.cut);
  return cuts;
}

const Entry& entry_of(const Auditor& auditor, std::string_view feature) {
  for (const Entry& entry : auditor.entries()) {
    if (entry.variable.name == feature) return entry;
  }
  fail("\"{}\" is not among the candidates", feature);
}

Cut find_cut(const Entry& entry, std::string_view condition) {
  for (const Cut cut : offered_cuts(entry)) {
    if (condition_of(entry.variable, cut) == condition) return cut;
  }
  fail("\"{}\" is not among the cuts of {}", condition, entry.variable.name);
}

/// `place` gives the row of the column for a row of the auditor's table.
Series sensor_of(const Auditor& auditor, const Entry& entry, Cut cut, std::size_t rows,
                 const std::function<std::size_t(std::size_t)>& place) {
  Series sensor{.name = fmt::format("({})", condition_of(entry.variable, cut)),
                .type = Series::Type::kName,
                .codes = std::vector(rows, Series::kNoCode),
                .labels = {"false", "true"}};
  const std::vector<std::uint32_t>& order = auditor.log().order.rows;
  for (std::size_t step = 0; step < order.size(); ++step) {
    sensor.codes[place(order[step])] =
        static_cast<std::int32_t>(cut.side(entry.variable.levels[step]));
  }
  return sensor;
}

/// Empties the other rows, so that all keep their numbers.
void keep_only(std::span<const std::uint32_t> rows, DataFrame& frame) {
  std::vector<bool> kept(frame.rows());
  for (const std::uint32_t row : rows) kept[row] = true;
  for (Series& column : frame.columns) {
    for (std::size_t row = 0; row < kept.size(); ++row) {
      if (!kept[row]) column.set_missing(row);
    }
  }
}

}  // namespace

Review::Review(DataFrame frame, Options options, std::function<void()> check_interrupt)
    : frame_(std::move(frame)),
      options_(resolved(std::move(options))),
      check_interrupt_(std::move(check_interrupt)),
      auditor_(std::make_unique<Auditor>(frame_, options_, check_interrupt_)),
      worksheet_(std::make_unique<Worksheet>(frame_, auditor_->log().order, options_.seed)),
      columns_(frame_.columns.size()),
      outcomes_{options_.action, options_.reward, options_.terminal, options_.propensity} {
  auditor_->run(worksheet_->shown());
  if (options_.after)
    outcomes_.insert(outcomes_.end(), options_.after->begin(), options_.after->end());
  for (const Entry& entry : auditor_->entries()) {
    cuts_ += offered_cuts(entry).size();
    if (!entry.leak.empty()) outcomes_.push_back(entry.variable.name);
  }
  // A duplicate would differ from its original in an accepted column, and count again.
  keep_only(auditor_->log().order.rows, frame_);
}

std::vector<Choice> Review::choices(std::string_view finding) const {
  const Decisions& log = auditor_->log();
  const Entry* proposed = finding.empty() ? nullptr : &entry_of(*auditor_, finding);
  if (proposed != nullptr && !proposed->trial.finding.significant)
    fail("{} is no finding", finding);
  std::vector<Choice> all;
  for (const Finding& ranked : result().findings) {
    const Entry& entry = entry_of(*auditor_, ranked.feature);
    std::vector<std::array<double, 2>> sides(entry.variable.count());
    log.each([&](std::size_t step) {
      if (proposed == nullptr ||
          log.observation.levels[step] != proposed->trial.rules[0].observation)
        return;
      ++sides[entry.variable.levels[step]]
             [proposed->trial.cut.side(proposed->variable.levels[step])];
    });
    std::vector<Cut> cuts = offered_cuts(entry);
    std::ranges::stable_partition(cuts,
                                  [&](Cut cut) { return cut.second == entry.trial.cut.second; });
    for (const Cut cut : cuts) {
      refine::Crossing crossing{};
      for (std::size_t level = 0; level < sides.size(); ++level) {
        for (const std::size_t side : {0, 1}) crossing[cut.side(level)][side] += sides[level][side];
      }
      all.push_back(
          {ranked.feature, condition_of(entry.variable, cut), refine::agreement(crossing)});
    }
  }
  std::ranges::stable_sort(all, std::greater(), [&](const Choice& choice) {
    return std::pair(choice.agreement, choice.feature == finding);
  });
  return all;
}

Finding Review::value(const Choice& choice) const {
  const Entry& entry = entry_of(*auditor_, choice.feature);
  const Cut cut = find_cut(entry, choice.condition);
  if (entry.trial.finding.significant && cut.second == entry.trial.cut.second)
    return entry.trial.finding;
  Variable answer{.name = fmt::format("({})", choice.condition),
                  .kind = entry.variable.kind,
                  .levels = entry.variable.levels,
                  .labels = {"false", "true"},
                  .sources = entry.variable.sources,
                  .pieces = entry.variable.pieces,
                  .correction = entry.variable.correction};
  for (std::uint16_t& level : answer.levels) level = static_cast<std::uint16_t>(cut.side(level));
  Finding finding = auditor_->tester()(answer).finding;
  finding.feature = choice.feature;
  finding.leak = entry.leak;
  finding.significant = !finding.rules.empty() &&
                        finding.p * static_cast<double>(choices("").size()) <= Tester::kLevel;
  for (Rule& rule : finding.rules) {
    for (const std::size_t side : {0, 1})
      rule.sides[side].condition = condition_of(entry.variable, cut, side);
  }
  return finding;
}

void Review::accept(const Choice& choice) {
  const Entry& entry = entry_of(*auditor_, choice.feature);
  observe(sensor_of(*auditor_, entry, find_cut(entry, choice.condition), frame_.rows(),
                    std::identity()));
}

void Review::accept(const OwnColumn& own) {
  own_sensors_.push_back(own.sensor.name);
  observe(own.sensor);
}

void Review::observe(Series sensor) {
  if (std::ranges::count(frame_.columns, sensor.name, &Series::name) > 0)
    fail("{} has been accepted already", sensor.name);
  options_.observation.push_back(sensor.name);
  frame_.columns.push_back(std::move(sensor));
  try {
    audit_again();
  } catch (...) {
    options_.observation.pop_back();
    frame_.columns.pop_back();
    throw;
  }
}

void Review::undo() {
  if (frame_.columns.size() == columns_) fail("nothing has been accepted");
  Series sensor = std::move(frame_.columns.back());
  frame_.columns.pop_back();
  options_.observation.pop_back();
  try {
    audit_again();
  } catch (...) {
    options_.observation.push_back(sensor.name);
    frame_.columns.push_back(std::move(sensor));
    throw;
  }
}

void Review::audit_again() {
  std::unique_ptr<DataFrame> narrowed;
  if (std::ranges::find_first_of(options_.observation, own_sensors_) !=
      options_.observation.end()) {
    narrowed = std::make_unique<DataFrame>(frame_);
    keep_only(worksheet_->held_out(), *narrowed);
  }
  auto next = std::make_unique<Auditor>(narrowed ? *narrowed : frame_, options_, check_interrupt_);
  next->run(worksheet_->shown());
  auditor_ = std::move(next);
  narrowed_ = std::move(narrowed);
}

std::string Review::download(char decimal) const {
  return worksheet_->csv(frame_, columns_, outcomes_, decimal);
}

std::string Review::mark(const DataFrame& upload, const std::string& name) const {
  upload.validate();
  if (worksheet_->held_out().empty())
    fail("the log has one unit, so none is left to test a column on");
  const std::vector<std::uint32_t> matched = worksheet_->match(upload);
  const Series& column = upload.column(name);
  // Such texts would be lumped together, and the column then be called worthless.
  if (column.labels.size() > std::min(kMaxTexts, 20 + (matched.size() / 10))) {
    fail(
        "{} has {} different texts, such as \"{:.40}\", which is too many to test. If they are "
        "numbers, take out their units and thousands separators.",
        name, column.labels.size(), column.labels.back());
  }
  if (variable_of(column, matched).count() < 2) return {};
  return mark_of({{column.at(matched)}}, 0);
}

OwnColumn Review::test(const DataFrame& upload, const std::string& name, std::size_t number) const {
  if (mark(upload, name).empty()) {
    fail(
        "{} has the same value, or none, in all the test rows. Fill it in there too: the example "
        "rows cannot test it.",
        name);
  }
  if (std::ranges::count(frame_.columns, name, &Series::name) > 0)
    fail("the log has a column called {} already", name);
  const std::vector<std::uint32_t>& rows = worksheet_->held_out();
  DataFrame part = frame_.at(rows);
  part.columns.push_back(upload.column(name).at(worksheet_->match(upload)));
  // The other candidates stay, as the logger may have chosen its actions by them.
  Options options = options_;
  if (options.candidates) options.candidates->push_back(name);
  Auditor auditor(part, options, check_interrupt_);
  auditor.run();
  const Entry& entry = entry_of(auditor, name);
  // The designer has seen what each cut of the log's own columns is worth on all the units, and
  // could hand the luckiest back.
  const auto turn = static_cast<double>(number);
  OwnColumn own{entry.trial.finding,
                Tester::kLevel / (turn * (turn + 1)) / static_cast<double>(cuts_ + 1),
                auditor.result().units,
                sensor_of(auditor, entry, entry.trial.cut, frame_.rows(),
                          [&](std::size_t row) { return rows[row]; })};
  own.finding.significant =
      own.finding.significant && own.finding.p <= own.level && entry.leak.empty();
  own.finding.examples.clear();
  return own;
}

}  // namespace peephole::audit
