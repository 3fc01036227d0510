#include "peephole/audit/inference/tree_search.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <mutex>

namespace peephole::audit {
namespace {

/// A sum for each of kFits. The compiler works on all at once.
struct Fitted {
  std::array<float, kFits.size()> of{};

  template <typename Join>
  static Fitted joined(const Fitted& first, const Fitted& second, const Join& join) {
    Fitted both;
    for (std::size_t fit = 0; fit < kFits.size(); ++fit)
      both.of[fit] = join(first.of[fit], second.of[fit]);
    return both;
  }
  Fitted operator+(const Fitted& other) const { return joined(*this, other, std::plus()); }
  Fitted operator-(const Fitted& other) const { return joined(*this, other, std::minus()); }
  Fitted operator*(float factor) const {
    return joined(*this, *this, [=](float own, float /*same*/) { return own * factor; });
  }
  void raise_to(const Fitted& other) {
    *this = joined(*this, other, [](float own, float rival) { return own > rival ? own : rival; });
  }
};

/// 1 for the fits that learn from a part.
constexpr auto kLearns = [] {
  std::array<Fitted, kParts> learns{};
  for (std::size_t part = 0; part < kParts; ++part) {
    for (std::size_t fit = 0; fit < kFits.size(); ++fit)
      learns[part].of[fit] = static_cast<float>((kFits[fit] >> part) & 1U);
  }
  return learns;
}();

bool holds(std::uint64_t bins, std::size_t bin) { return ((bins >> bin) & 1U) != 0; }

/// From a row for each bin, a row for the empty set, one for each subset, and last one for all.
void sum_subsets(const RuleColumn& column, Matrix<const Fitted> bins, Table<Fitted>& sums) {
  sums.reshape(column.subsets.size() + 2, bins.columns());
  const std::span<Fitted> all = sums[sums.rows() - 1];
  std::ranges::fill(sums[0], Fitted());
  std::ranges::fill(all, Fitted());
  for (std::size_t place = 0; place < column.subsets.size(); ++place) {
    const RuleColumn::Subset& subset = column.subsets[place];
    std::ranges::transform(sums[subset.earlier], bins[subset.added], sums[place + 1].begin(),
                           std::plus());
  }
  for (std::size_t bin = 0; bin < column.bin_count; ++bin)
    std::ranges::transform(all, bins[bin], all.begin(), std::plus());
}

/// Sums `width` values of each row of the sample, in the cell that `cell_of` gives it.
template <typename CellOf>
void sum_cells(const TreeSample& sample, Matrix<const float> values, const CellOf& cell_of,
               std::span<Fitted> sums, std::vector<float>& scratch) {
  const std::size_t width = values.columns();
  std::ranges::fill(sums, Fitted());
  for (std::size_t part = 0; part < kParts; ++part) {
    scratch.assign(sums.size(), 0);
    const std::size_t end = sample.starts[part + 1];
    for (std::size_t row = sample.starts[part]; row < end && width == 1; ++row)
      scratch[cell_of(row)] += values.data()[row];
    for (std::size_t row = sample.starts[part]; row < end && width > 1; ++row) {
      const std::span<float> cell = std::span(scratch).subspan(cell_of(row) * width, width);
      std::ranges::transform(cell, values[row], cell.begin(), std::plus());
    }
    for (std::size_t cell = 0; cell < sums.size(); ++cell)
      sums[cell] = sums[cell] + (kLearns[part] * scratch[cell]);
  }
}

Table<Fitted> subset_sums(const TreeSample& sample, Matrix<const float> values,
                          const RuleColumn& column) {
  Table<Fitted> bins(column.bin_count, values.columns());
  std::vector<float> scratch;
  sum_cells(
      sample, values, [&](std::size_t row) -> std::size_t { return column.bins[row]; },
      bins.values(), scratch);
  Table<Fitted> sums;
  sum_subsets(column, bins, sums);
  return sums;
}

/// What the best action earns on the rows of a subset, and on the others.
std::array<Fitted, 2> side_values(const Table<Fitted>& sums, std::size_t subset) {
  std::array<Fitted, 2> values{};
  for (std::size_t lead = 0; lead < sums.columns(); ++lead) {
    values[0].raise_to(sums[subset][lead]);
    values[1].raise_to(sums[sums.rows() - 1][lead] - sums[subset][lead]);
  }
  return values;
}

/// For each subset of a column as the root, and each side, the value of the best split of that
/// side.
using BestSplits = std::vector<std::array<Fitted, 2>>;

class PairSearch {
 public:
  explicit PairSearch(const TreeSample& sample) : sample_(sample) {}

  /// Tries each as the root, with the other below it.
  void operator()(const RuleColumn& first, const RuleColumn& second, BestSplits& below_first,
                  BestSplits& below_second) {
    const std::size_t width = sample_.leads.columns();
    cells_.reshape(first.bin_count, second.bin_count * width);
    sum_cells(
        sample_, sample_.leads,
        [one = first.bins.data(), two = second.bins.data(),
         count = second.bin_count](std::size_t row) { return (one[row] * count) + two[row]; },
        cells_.values(), scratch_);
    sum_subsets(first, cells_, by_first_);
    sum_subsets(second, {by_first_[by_first_.rows() - 1], second.bin_count, width}, by_second_);
    const std::span<const Fitted> all = by_second_[by_second_.rows() - 1];
    for (std::size_t one = 0; one < first.subsets.size(); ++one) {
      sum_subsets(second, {by_first_[one + 1], second.bin_count, width}, by_both_);
      const std::span<const Fitted> in_first = by_both_[by_both_.rows() - 1];
      std::array<Fitted, 2> best = below_first[one];
      for (std::size_t two = 0; two < second.subsets.size(); ++two) {
        Fitted both;
        Fitted only_first;
        Fitted only_second;
        Fitted neither;
        for (std::size_t lead = 0; lead < width; ++lead) {
          const Fitted shared = by_both_[two + 1][lead];
          const Fitted second_alone = by_second_[two + 1][lead] - shared;
          both.raise_to(shared);
          only_first.raise_to(in_first[lead] - shared);
          only_second.raise_to(second_alone);
          neither.raise_to(all[lead] - in_first[lead] - second_alone);
        }
        best[0].raise_to(both + only_first);
        best[1].raise_to(only_second + neither);
        below_second[two][0].raise_to(both + only_second);
        below_second[two][1].raise_to(only_first + neither);
      }
      for (const std::size_t side : {0, 1}) below_first[one][side].raise_to(best[side]);
    }
  }

 private:
  const TreeSample& sample_;
  std::vector<float> scratch_;
  Table<Fitted> cells_;
  Table<Fitted> by_first_;
  Table<Fitted> by_second_;
  Table<Fitted> by_both_;
};

std::vector<BestSplits> best_splits(const TreeSample& sample,
                                    std::span<const RuleColumn* const> columns,
                                    const JobRunner& run) {
  std::vector<BestSplits> blank;
  for (const RuleColumn* column : columns) blank.emplace_back(column->subsets.size());
  std::vector<BestSplits> best = blank;
  std::mutex mutex;
  run(columns.size(), [&](std::size_t first) {
    std::vector<BestSplits> own = blank;
    PairSearch search(sample);
    for (std::size_t second = first; second < columns.size(); ++second)
      search(*columns[first], *columns[second], own[first], own[second]);
    const std::scoped_lock lock(mutex);
    for (std::size_t column = first; column < columns.size(); ++column) {
      for (std::size_t subset = 0; subset < own[column].size(); ++subset) {
        for (const std::size_t side : {0, 1})
          best[column][subset][side].raise_to(own[column][subset][side]);
      }
    }
  });
  return best;
}

Tree::Split split_at(const RuleColumn& column, std::size_t subset) {
  const std::uint64_t bins = column.subsets[subset].bins;
  const auto ranges = static_cast<std::size_t>(std::countr_one(bins));
  return {&column, bins,
          column.named() || ranges == 0 ? std::numeric_limits<double>::lowest()
                                        : column.edges[ranges - 1]};
}

struct Root {
  float value = std::numeric_limits<float>::lowest();
  Tree::Split split;
  /// Whether each side is worth splitting again.
  std::array<bool, 2> deeper{};
};

std::array<Root, kFits.size()> best_roots(const TreeSample& sample,
                                          std::span<const RuleColumn* const> columns, double price,
                                          const JobRunner& run) {
  Table<float> squares(sample.steps.size(), 1);
  for (std::size_t row = 0; row < squares.rows(); ++row) {
    for (const float lead : sample.leads[row])
      squares[row][0] += lead * lead / static_cast<float>(sample.leads.columns());
  }
  const std::vector<BestSplits> below = best_splits(sample, columns, run);
  std::array<Root, kFits.size()> roots;
  const auto cost = [&](const Fitted& sum_of_squares, std::size_t fit) {
    return static_cast<float>(price) * std::sqrt(std::max(sum_of_squares.of[fit], 0.0F));
  };
  for (std::size_t place = 0; place < columns.size(); ++place) {
    const RuleColumn& column = *columns[place];
    const Table<Fitted> sums = subset_sums(sample, sample.leads, column);
    const Table<Fitted> noise = subset_sums(sample, squares, column);
    const Fitted& all_noise = noise[noise.rows() - 1][0];
    for (std::size_t fit = 0; fit < kFits.size() && place == 0; ++fit)
      roots[fit].value = side_values(sums, 0)[1].of[fit];
    for (std::size_t subset = 0; subset < column.subsets.size(); ++subset) {
      const std::array<Fitted, 2> unsplit = side_values(sums, subset + 1);
      const std::array noises{noise[subset + 1][0], all_noise - noise[subset + 1][0]};
      for (std::size_t fit = 0; fit < kFits.size(); ++fit) {
        Root root{-cost(all_noise, fit), split_at(column, subset)};
        for (const std::size_t side : {0, 1}) {
          // The second part is for rounding, where a side has no noise.
          const float split = below[place][subset][side].of[fit] - cost(noises[side], fit) -
                              (0.01F * cost(all_noise, fit));
          root.deeper[side] = split > unsplit[side].of[fit];
          root.value += std::max(split, unsplit[side].of[fit]);
        }
        if (root.value > roots[fit].value) roots[fit] = root;
      }
    }
  }
  return roots;
}

/// The best cut of each side of a fit's root that is worth it.
void split_sides(const TreeSample& sample, std::span<const RuleColumn* const> columns,
                 const Root& root, std::size_t fit, Tree& tree) {
  const std::size_t width = sample.leads.columns();
  std::array<float, 2> most{-1, -1};
  std::vector<float> scratch;
  Table<Fitted> sums;
  for (const RuleColumn* column : columns) {
    Table<Fitted> bins(2 * column->bin_count, width);
    sum_cells(
        sample, sample.leads,
        [&](std::size_t row) {
          const bool yes = holds(root.split.bins, root.split.column->bins[row]);
          return (yes ? 0 : column->bin_count) + column->bins[row];
        },
        bins.values(), scratch);
    for (const std::size_t side : {0, 1}) {
      sum_subsets(*column, bins.view().slice_rows(side * column->bin_count, column->bin_count),
                  sums);
      for (std::size_t subset = 0; subset < column->subsets.size() && root.deeper[side]; ++subset) {
        const std::array<Fitted, 2> values = side_values(sums, subset + 1);
        const float value = values[0].of[fit] + values[1].of[fit];
        if (value <= most[side]) continue;
        most[side] = value;
        tree.splits[1 + side] = split_at(*column, subset);
      }
    }
  }
}

void choose_actions(const TreeSample& sample, std::size_t fit, Tree& tree) {
  const auto side = [&](std::size_t place, std::size_t row) -> std::size_t {
    const Tree::Split& split = tree.splits[place];
    return split.column == nullptr || holds(split.bins, split.column->bins[row]) ? 0 : 1;
  };
  Table<Fitted> sums(tree.actions.size(), sample.leads.columns());
  std::vector<float> scratch;
  sum_cells(
      sample, sample.leads,
      [&](std::size_t row) { return (2 * side(0, row)) + side(1 + side(0, row), row); },
      sums.values(), scratch);
  for (std::size_t leaf = 0; leaf < tree.actions.size(); ++leaf) {
    const auto best =
        std::ranges::max_element(sums[leaf], {}, [&](const Fitted& sum) { return sum.of[fit]; });
    if (best->of[fit] > 0)
      tree.actions[leaf] = static_cast<std::uint8_t>(1 + (best - sums[leaf].begin()));
  }
}

}  // namespace

bool Tree::Split::operator()(std::size_t row) const {
  if (column == nullptr) return true;
  if (column->named()) return holds(bins, column->bin_of(row));
  const double value = column->values->number(row);
  return std::isnan(value) ? holds(bins, column->missing_bin()) : value <= threshold;
}

Trees best_trees(const TreeSample& sample, std::span<const RuleColumn* const> columns, double price,
                 const JobRunner& run) {
  const auto roots = best_roots(sample, columns, price, run);
  Trees trees;
  run(trees.size(), [&](std::size_t fit) {
    trees[fit].splits[0] = roots[fit].split;
    if (roots[fit].deeper[0] || roots[fit].deeper[1])
      split_sides(sample, columns, roots[fit], fit, trees[fit]);
    choose_actions(sample, fit, trees[fit]);
  });
  return trees;
}

double single_gain(const TreeSample& sample, const RuleColumn& column) {
  constexpr std::size_t kFirstTwo = 5;
  const Table<Fitted> sums = subset_sums(sample, sample.leads, column);
  float most = 0;
  for (std::size_t subset = 0; subset + 1 < sums.rows(); ++subset) {
    const std::array<Fitted, 2> values = side_values(sums, subset);
    most = std::max(most, values[0].of[kFirstTwo] + values[1].of[kFirstTwo]);
  }
  return most - side_values(sums, 0)[1].of[kFirstTwo];
}

}  // namespace peephole::audit
