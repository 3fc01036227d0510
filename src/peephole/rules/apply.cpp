#include "peephole/rules/apply.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "peephole/core/error.h"
#include "peephole/history/replay.h"
#include "peephole/log/numeral.h"

namespace peephole::rules {
namespace {

/// A Register's floats number this many steps exactly.
constexpr std::size_t kLongestEpisode = std::size_t{1} << 24U;

/// Throws for a column that holds anything but missing values and values of this kind.
void require_kind(const DataFrame& frame, const Series& column, Condition::Kind kind) {
  const bool times = kind == Condition::Kind::kTime;
  if (times ? column.type == Series::Type::kTime : column.numeric()) return;
  std::optional<std::size_t> shown;
  for (std::size_t row = column.size(); row-- > 0;) {
    if (!column.missing(row) && (!shown || times || !Numeral::parse(column.text(row), '.')))
      shown = row;
  }
  if (!shown) return;
  fail("{}: {} is \"{:.60}\", and the rule needs a {}", frame.place(*shown), column.name,
       column.text(*shown), times ? "time" : "number");
}

/// A few rows may all lack a value by chance.
bool is_void(const Series& column) {
  constexpr std::size_t kFew = 10;
  std::size_t row = 0;
  while (row < column.size() && column.missing(row)) ++row;
  return row == column.size() && row > kFew;
}

bool is_usual(const Series& column, std::size_t row, const Term& term) {
  if (column.missing(row)) return std::holds_alternative<std::monostate>(term.usual);
  if (const auto* name = std::get_if<std::string>(&term.usual))
    return same_word(column.text(row), *name);
  const auto* number = std::get_if<double>(&term.usual);
  return number != nullptr && column.type != Series::Type::kName && column.number(row) == *number;
}

/// A condition, with the columns that it reads.
class Question {
 public:
  Question(const Condition& condition, std::vector<const Series*> columns, const DataFrame& frame,
           std::set<std::string>& warnings)
      : condition_(&condition), columns_(std::move(columns)) {
    if (condition.kind != Condition::Kind::kName) {
      for (const Series* column : columns_) require_kind(frame, *column, condition.kind);
      return;
    }
    names_ = columns_[0]->as_names();
    const std::set<std::string_view> yes(condition.names.begin(), condition.names.end());
    const std::set<std::string_view> no(condition.other_names.begin(), condition.other_names.end());
    std::vector<std::string_view> unseen;
    for (const std::string& label : names_.labels) {
      const auto alike = [&](std::string_view name) { return same_word(name, label); };
      answers_.push_back(yes.contains(label) ||
                         (!no.contains(label) && std::ranges::any_of(yes, alike)));
      if (!answers_.back() && !no.contains(label) && std::ranges::none_of(no, alike))
        unseen.push_back(label);
    }
    if (unseen.empty() || no.empty()) return;
    warnings.insert(fmt::format(
        "{} has {} {} that the rule has never seen, such as \"{:.60}\". There it goes on as if {}.",
        columns_[0]->name, unseen.size(), unseen.size() > 1 ? "values" : "value", unseen[0],
        condition.text(false)));
  }

  bool operator()(std::size_t row) const {
    if (condition_->kind == Condition::Kind::kName) {
      return names_.missing(row) ? condition_->if_missing
                                 : answers_[static_cast<std::size_t>(names_.codes[row])];
    }
    double sum = 0;
    for (std::size_t term = 0; term < columns_.size(); ++term)
      sum += (condition_->terms[term].negated ? -1 : 1) * columns_[term]->number(row);
    return std::isnan(sum) ? condition_->if_missing : sum <= condition_->threshold;
  }

 private:
  const Condition* condition_;
  std::vector<const Series*> columns_;
  Series names_;
  /// For each label.
  std::vector<bool> answers_;
};

}  // namespace

Series read_piece(const DataFrame& frame, const Ordering& order, const Term& term) {
  const Series& column = frame.column(term.piece.variable);
  const Piece::Kind kind = term.piece.kind;
  const bool counts = kind == Piece::Kind::kSince || kind == Piece::Kind::kSum;
  const bool passes_over = kind == Piece::Kind::kSince || kind == Piece::Kind::kLast;
  if (kind == Piece::Kind::kSum) require_kind(frame, column, Condition::Kind::kNumber);
  // The register is given a step's number in place of its value, which a float might round.
  constexpr float kUsual = -1;
  PieceReplay replay(kind, term.piece.lag, term.late, kUsual);
  std::vector<double> numbers(counts ? frame.rows() : 0, std::nan(""));
  std::vector<std::uint32_t> holders(counts ? 0 : frame.rows());
  std::vector<bool> known(holders.size());
  for (const Log::Episode& episode : order.episodes) {
    if (episode.steps > kLongestEpisode)
      fail("an episode has {} steps, and the limit is {}", episode.steps, kLongestEpisode);
    const auto rows = std::span(order.rows).subspan(episode.first, episode.steps);
    replay(
        0, rows.size(),
        [&](std::size_t step) {
          if (kind != Piece::Kind::kSum)
            return passes_over && is_usual(column, rows[step], term) ? kUsual
                                                                     : static_cast<float>(step);
          const double value = column.number(rows[step]);
          return std::isnan(value) ? 0 : static_cast<float>(std::clamp(value, -1e30, 1e30));
        },
        [&](std::size_t step, std::optional<float> held) {
          if (held && counts) numbers[rows[step]] = *held;
          if (!held || counts) return;
          holders[rows[step]] = rows[static_cast<std::size_t>(*held)];
          known[rows[step]] = true;
        });
  }
  Series piece = counts ? Series{.reals = std::move(numbers)} : column.at(holders);
  for (std::size_t row = 0; row < known.size(); ++row) {
    if (!known[row]) piece.set_missing(row);
  }
  piece.name = term.text();
  return piece;
}

Series apply(const Rule& rule, const DataFrame& frame, std::vector<std::string>& warnings) {
  rule.validate();
  frame.validate();
  const std::vector<Term> terms = rule.terms();
  std::vector<Series> pieces(terms.size());
  if (rule.reads_the_past() && frame.rows() > 0) {
    const Ordering order = put_in_order(frame, rule.order, warnings, Rows::kAllInSequence);
    for (std::size_t place = 0; place < terms.size(); ++place) {
      if (terms[place].piece.kind != Piece::Kind::kCell)
        pieces[place] = read_piece(frame, order, terms[place]);
    }
  }
  Series recommended{.name = "recommended", .type = Series::Type::kName};
  std::vector<std::optional<Question>> questions(rule.nodes.size());
  std::vector<std::int32_t> codes(rule.nodes.size());
  std::set<std::string> remarks;
  for (std::size_t place = 0; place < rule.nodes.size(); ++place) {
    const Node& node = rule.nodes[place];
    if (!node.condition) {
      std::vector<std::string>& labels = recommended.labels;
      if (std::ranges::count(labels, node.action) == 0) labels.push_back(node.action);
      codes[place] =
          static_cast<std::int32_t>(std::ranges::find(labels, node.action) - labels.begin());
      continue;
    }
    std::vector<const Series*> columns;
    for (Term term : node.condition->terms) {
      term.negated = false;
      columns.push_back(term.piece.kind == Piece::Kind::kCell
                            ? &frame.column(term.piece.variable)
                            : &pieces[std::ranges::find(terms, term) - terms.begin()]);
    }
    questions[place].emplace(*node.condition, std::move(columns), frame, remarks);
  }
  for (const Term& term : terms) {
    if (term.piece.kind == Piece::Kind::kCell && is_void(frame.column(term.piece.variable)))
      remarks.insert(fmt::format("{} is missing in every row.", term.piece.variable));
  }
  warnings.insert(warnings.end(), remarks.begin(), remarks.end());
  recommended.codes.resize(frame.rows());
  for (std::size_t row = 0; row < frame.rows(); ++row) {
    std::size_t place = 0;
    while (const std::optional<Question>& question = questions[place])
      place = (*question)(row) ? rule.nodes[place].yes : rule.nodes[place].no;
    recommended.codes[row] = codes[place];
  }
  return recommended;
}

}  // namespace peephole::rules
