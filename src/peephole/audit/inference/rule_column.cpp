#include "peephole/audit/inference/rule_column.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include "peephole/rules/apply.h"

namespace peephole::audit {
namespace {

constexpr std::size_t kRowsForEdges = 20'011;
constexpr std::size_t kMinBinRows = 30;
/// Up to this many names are divided in every way. Of more, each is set against the rest.
constexpr std::size_t kFewNames = 6;

/// The rows of an even part of the steps.
std::vector<std::uint32_t> spread_rows(const Decisions& log) {
  std::vector<std::uint32_t> rows(std::min(log.steps(), kRowsForEdges));
  for (std::size_t place = 0; place < rows.size(); ++place)
    rows[place] = log.order.rows[place * log.steps() / rows.size()];
  return rows;
}

decltype(rules::Term::usual) commonest_value(const Series& column, const Decisions& log) {
  std::map<std::int64_t, std::pair<std::size_t, std::uint32_t>> counts;
  for (const std::uint32_t row : spread_rows(log))
    ++counts.try_emplace(column.key(row), 0, row).first->second.first;
  const std::uint32_t row = std::ranges::max_element(counts, {}, [](const auto& own) {
                              return own.second.first;
                            })->second.second;
  if (column.missing(row)) return {};
  if (column.type == Series::Type::kName) return column.text(row);
  return column.number(row);
}

std::vector<double> edges_of(const Series& column, const Decisions& log, std::size_t bins) {
  std::vector<double> values;
  for (const std::uint32_t row : spread_rows(log)) {
    if (!column.missing(row)) values.push_back(column.number(row));
  }
  std::ranges::sort(values);
  std::vector<double> edges;
  std::ranges::unique_copy(values, std::back_inserter(edges));
  if (edges.size() > bins) {
    edges.clear();
    // A value that fills many bins leaves the others to the rest.
    for (auto next = values.begin(); next != values.end();) {
      const auto left = static_cast<std::ptrdiff_t>(bins - edges.size());
      const auto end = next + ((values.end() - next + left - 1) / left);
      const auto run = std::equal_range(next, values.end(), *(end - 1));
      next = run.first != next && run.second - end > end - run.first ? run.first : run.second;
      edges.push_back(*(next - 1));
    }
  }
  if (!edges.empty()) edges.pop_back();
  return edges;
}

}  // namespace

RuleColumn::RuleColumn(const DataFrame& frame, const Decisions& log, const Piece& piece, bool late,
                       std::span<const std::uint32_t> sample)
    : term{piece, late}, values(std::shared_ptr<void>(), &frame.column(piece.variable)) {
  if (piece.kind == Piece::Kind::kLast || piece.kind == Piece::Kind::kSince)
    term.usual = commonest_value(*values, log);
  if (piece.kind != Piece::Kind::kCell)
    values = std::make_shared<Series>(rules::read_piece(frame, log.order, term));
  if (named()) {
    std::vector<std::size_t> counts(values->labels.size());
    for (const std::uint32_t row : spread_rows(log)) {
      if (!values->missing(row)) ++counts[static_cast<std::size_t>(values->codes[row])];
    }
    std::vector<std::size_t> codes(counts.size());
    std::iota(codes.begin(), codes.end(), 0);
    std::ranges::stable_sort(codes, std::greater(), [&](std::size_t code) { return counts[code]; });
    name_bins.resize(codes.size());
    for (std::size_t rank = 0; rank < codes.size(); ++rank)
      name_bins[codes[rank]] = static_cast<std::uint8_t>(std::min(rank, kMaxBins - 1));
    bin_count = std::clamp<std::size_t>(codes.size(), 1, kMaxBins) + 1;
  } else {
    edges = edges_of(*values, log, std::clamp<std::size_t>(log.count / kMinBinRows, 4, kMaxBins));
    bin_count = edges.size() + 2;
  }
  bins.reserve(sample.size());
  for (const std::uint32_t step : sample)
    bins.push_back(static_cast<std::uint8_t>(bin_of(log.order.rows[step])));

  const bool gaps = std::ranges::count(bins, missing_bin()) > 0;
  const auto add = [&](std::size_t earlier, std::size_t bin) {
    subsets.push_back(
        {(earlier == 0 ? 0 : subsets[earlier - 1].bins) | (std::uint64_t{1} << bin), bin, earlier});
  };
  if (!named()) {
    for (std::size_t bin = 0; bin < edges.size(); ++bin) add(bin, bin);
    for (std::size_t earlier = 0; gaps && earlier <= edges.size(); ++earlier)
      add(earlier, missing_bin());
    return;
  }
  // No set holds the commonest name, but for the one that holds nothing else.
  for (std::size_t bin = 1; bin < bin_count - (gaps ? 0 : 1); ++bin) {
    const std::size_t earlier_sets = missing_bin() <= kFewNames ? subsets.size() : 0;
    for (std::size_t earlier = 0; earlier <= earlier_sets; ++earlier) add(earlier, bin);
  }
  if (missing_bin() > kFewNames) add(0, 0);
}

std::size_t RuleColumn::bin_of(std::size_t row) const {
  if (named()) {
    const std::int32_t code = values->codes[row];
    return code == Series::kNoCode ? missing_bin() : name_bins[static_cast<std::size_t>(code)];
  }
  const double value = values->number(row);
  if (std::isnan(value)) return missing_bin();
  return static_cast<std::size_t>(
      std::ranges::count_if(edges, [&](double edge) { return edge < value; }));
}

}  // namespace peephole::audit
