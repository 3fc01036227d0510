#include "peephole/refine/trees/edits.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "peephole/refine/trees/binned_rows.h"

namespace peephole::refine::trees {
namespace {

constexpr std::size_t kRowsForAnEdit = 400;
constexpr std::size_t kMaxActionPairs = 12;

std::vector<double> sorted_values(Column column, std::span<const Row> rows) {
  std::vector<double> values;
  for (const Row row : rows) {
    if (const double value = column(row); !std::isnan(value)) values.push_back(value);
  }
  std::ranges::sort(values);
  return values;
}

/// A threshold with about `share` of the values at or below it, give or take `slack`.
double threshold_at(std::span<const double> sorted, double share, double slack) {
  const auto place = [&](double own) {
    return static_cast<std::size_t>(std::clamp(own, 0.0, 1.0) *
                                    static_cast<double>(sorted.size() - 1));
  };
  // A threshold at the greatest value would have nothing above it.
  const auto below_greatest = std::ranges::lower_bound(sorted, sorted.back()) - sorted.begin();
  const auto last = static_cast<std::size_t>(std::max<std::ptrdiff_t>(below_greatest - 1, 0));
  return threshold_among(sorted, std::min(place(share - slack), last),
                         std::min(place(share + slack), last));
}

/// A few of the rows that reach a node.
std::vector<Row> rows_reaching(const Tree& tree, const Path& path, Matrix<const float> rows,
                               Random& random) {
  const bool all = rows.rows() <= 10 * kRowsForAnEdit;
  const std::size_t offset = random.below(rows.rows());
  std::vector<Row> found;
  for (std::size_t tries = 0; tries < std::min(rows.rows(), 10 * kRowsForAnEdit); ++tries) {
    const Row row = rows[all ? (offset + tries) % rows.rows() : random.below(rows.rows())];
    if (reaches(tree, path, row)) found.push_back(row);
  }
  random.shuffle(std::span(found));
  found.resize(std::min(found.size(), kRowsForAnEdit));
  return found;
}

class Editor {
 public:
  Editor(Tree& node, std::vector<Row> rows, std::span<const Column> columns,
         const Vocabulary& vocabulary, Random& random)
      : node_(node),
        rows_(std::move(rows)),
        columns_(columns),
        vocabulary_(vocabulary),
        random_(random) {}

  void edit() {
    const double choice = random_.uniform();
    if (choice < 0.45) {
      add_rules();
    } else if (node_.is_leaf()) {
      choice < 0.75 ? add_rules() : void(node_.action = any_action());
    } else if (choice < 0.72) {
      move_cut();
    } else if (choice < 0.95) {
      replace_cut();
    } else {
      node_.become(random_.below(2));
    }
  }

 private:
  std::uint32_t any_action() {
    return static_cast<std::uint32_t>(random_.below(vocabulary_.action_count()));
  }

  /// A class of column first, so that the many pairs and pieces do not crowd out plain values.
  Column any_column() {
    constexpr std::array kClasses{0, 0, 0, 0, 0, 1, 1, 2, 2, 3};
    while (true) {
      const auto wanted = static_cast<Vocabulary::Class>(kClasses[random_.below(kClasses.size())]);
      const auto found = std::ranges::equal_range(
          columns_, wanted, {}, [&](Column column) { return vocabulary_.class_of(column); });
      if (!found.empty()) return found[static_cast<std::ptrdiff_t>(random_.below(found.size()))];
    }
  }

  Cut cut_at(Column column, std::span<const double> values, double share) {
    const bool by_label = vocabulary_.labels_of(column) != nullptr &&
                          (!vocabulary_.ordered(column) || random_.chance(0.3));
    if (by_label) return {column, 0, {static_cast<float>(values[random_.below(values.size())])}};
    return {column, threshold_at(values, share, std::min(share, 1 - share) / 4)};
  }

  /// An action that the node seldom takes on this side of the cut.
  std::uint32_t new_action(const Cut& cut, bool side) {
    std::vector<double> taken(vocabulary_.action_count());
    for (const Row row : rows_) taken[node_.act(row)] += cut(row) == side ? 1 : 0;
    const auto usual = std::ranges::max_element(taken) - taken.begin();
    // The usual action there also takes over the rows in which the node does something else.
    if (!node_.is_leaf() && random_.chance(0.5)) return static_cast<std::uint32_t>(usual);
    const std::size_t others = std::max<std::size_t>(taken.size() - 1, 1);
    return static_cast<std::uint32_t>((usual + 1 + random_.below(others)) % taken.size());
  }

  void add_rules() {
    const Column column = any_column();
    const std::vector<double> values = sorted_values(column, rows_);
    if (values.empty()) return;
    const double share = std::pow(random_.uniform(0.1, 0.85), 2);
    const bool high = random_.chance(0.5);
    const bool both_ends = share < 0.4 && random_.chance(node_.is_leaf() ? 0.1 : 0.5);
    for (const bool above : {high, !high}) {
      Cut cut = cut_at(column, values, above ? 1 - share : share);
      const bool side = above || !cut.members.empty();
      Tree rule{new_action(cut, side)};
      node_ = side ? Tree::split(std::move(cut), std::move(node_), std::move(rule))
                   : Tree::split(std::move(cut), std::move(rule), std::move(node_));
      if (!both_ends) break;
    }
  }

  [[nodiscard]] double share_of_no() const {
    return 1 - (static_cast<double>(std::ranges::count_if(rows_, node_.cut)) /
                static_cast<double>(rows_.size()));
  }

  void move_cut() {
    Cut& cut = node_.cut;
    const std::vector<double> values = sorted_values(cut.column, rows_);
    if (values.empty()) return;
    if (cut.members.empty()) {
      const double shift = std::exp(random_.uniform(std::log(0.01), std::log(0.4)));
      const double share = share_of_no() + (random_.chance(0.5) ? shift : -shift);
      cut.threshold = threshold_at(values, share, shift / 3);
      return;
    }
    const auto value = static_cast<float>(values[random_.below(values.size())]);
    const auto place = std::ranges::lower_bound(cut.members, value);
    if (place == cut.members.end() || *place != value) {
      cut.members.insert(place, value);
    } else if (cut.members.size() > 1) {
      cut.members.erase(place);
    }
  }

  /// Half of the time by a column that shares a signal with the present one.
  void replace_cut() {
    const Column old = node_.cut.column;
    const auto related = [&](Column own) {
      const auto holds = [&](std::uint32_t signal) {
        return own.first == signal || (own.sign != 0 && own.second == signal);
      };
      return own != old && (holds(old.first) || (old.sign != 0 && holds(old.second)));
    };
    Column column = any_column();
    for (int tries = random_.chance(0.5) ? 50 : 0; tries > 0 && !related(column); --tries)
      column = any_column();
    const std::vector<double> values = sorted_values(column, rows_);
    if (values.empty()) return;
    std::ptrdiff_t most = -1;
    Tree best;
    for (const bool swapped : {false, true}) {
      const Cut cut = cut_at(column, values, swapped ? 1 - share_of_no() : share_of_no());
      const auto alike = std::ranges::count_if(
          rows_, [&](Row row) { return (cut(row) != swapped) == node_.cut(row); });
      if (alike <= most) continue;
      most = alike;
      best = Tree::split(cut, node_.sides[swapped ? 1 : 0], node_.sides[swapped ? 0 : 1]);
    }
    node_ = std::move(best);
  }

  Tree& node_;
  std::vector<Row> rows_;
  std::span<const Column> columns_;
  const Vocabulary& vocabulary_;
  Random& random_;
};

}  // namespace

std::vector<Tree> stumps(std::span<const Column> columns, Matrix<const float> rows,
                         const Vocabulary& vocabulary, const Limits& limits, Random& random) {
  const std::vector<Row> sample = rows_reaching(Tree(), {}, rows, random);
  std::vector<std::array<std::uint32_t, 2>> pairs;
  for (std::uint32_t no = 0; no < vocabulary.action_count(); ++no) {
    for (std::uint32_t yes = 0; yes < vocabulary.action_count(); ++yes) {
      if (no != yes) pairs.push_back({no, yes});
    }
  }
  std::vector<Tree> trees;
  for (const Column column : columns) {
    const std::vector<double> values = sorted_values(column, sample);
    if (values.empty() || values.front() == values.back()) continue;
    const bool has_a_sign = values.front() < 0 && values.back() > 0;
    Cut cut{column, has_a_sign ? 0 : threshold_at(values, 0.5, 0.1)};
    if (!vocabulary.ordered(column)) cut.members = {static_cast<float>(values[values.size() / 2])};
    random.shuffle(std::span(pairs));
    for (const auto& [no, yes] : std::span(pairs).first(std::min(pairs.size(), kMaxActionPairs)))
      trees.push_back(filled(limits.frame, Tree::split(cut, {no}, {yes})));
  }
  return trees;
}

Tree edited(Tree tree, Matrix<const float> rows, std::span<const Column> columns,
            const Vocabulary& vocabulary, Random& random) {
  std::vector<Path> paths = paths_of(tree);
  std::erase_if(paths, [&](const Path& path) { return node_at(tree, path).fixed > 0; });
  const Path& path = paths[random.below(paths.size())];
  std::vector<Row> own = rows_reaching(tree, path, rows, random);
  if (own.empty()) return tree;
  Editor(node_at(tree, path), std::move(own), columns, vocabulary, random).edit();
  tree.tidy();
  return tree;
}

std::vector<Tree> merges(const Tree& tree) {
  std::vector<Tree> trees;
  for (const Path& path : paths_of(tree)) {
    const Tree& node = node_at(tree, path);
    for (std::size_t side = 0; side < node.sides.size() && node.fixed == 0; ++side) {
      node_at(trees.emplace_back(tree), path).become(side);
      trees.back().tidy();
    }
  }
  return trees;
}

}  // namespace peephole::refine::trees
