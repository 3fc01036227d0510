#include "peephole/refine/trees/state_model.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "peephole/refine/trees/edits.h"
#include "peephole/refine/trees/fitter.h"

namespace peephole::refine::trees {
namespace {

/// In cells of a table or links of a model that are read. A few seconds.
constexpr double kAnnealingEffort = 4e8;
constexpr std::size_t kMovesForEachState = 60;

std::vector<std::uint32_t> policy_of(const Tree& tree, Matrix<const float> states) {
  std::vector<std::uint32_t> policy(states.rows());
  for (std::size_t state = 0; state < policy.size(); ++state)
    policy[state] = tree.act(states[state]);
  return policy;
}

/// A tree loses, against the optimal policy, the sum over states of its visits times its action's
/// gap. The visits are not known until the tree is, so they are taken from earlier trees: those of
/// the present one, or more where a tree that took that action kept coming back.
class Annealer {
 public:
  Annealer(const Dynamics& model, Matrix<const float> states, std::vector<Column> columns,
           const Vocabulary& vocabulary, const Limits& limits, double gamma, double price,
           Random& random)
      : model_(model),
        columns_(std::move(columns)),
        table_(states, columns_, vocabulary),
        costs_(states.rows(), model.actions),
        returns_to_(states.rows(), model.actions),
        vocabulary_(vocabulary),
        limits_(limits),
        random_(random),
        fitter_(table_, costs_, vocabulary, limits, random) {
    std::vector<double> values;
    gaps_ = model.action_values(gamma, values, 5000);
    std::vector<std::uint32_t> optimal(states.rows());
    for (std::size_t state = 0; state < optimal.size(); ++state) {
      const std::span<double> own = gaps_[state];
      optimal[state] = static_cast<std::uint32_t>(std::ranges::max_element(own) - own.begin());
      for (double& gap : own) gap = values[state] - gap;
      for (double& gap : own) gap = gap < 1e-5 * std::abs(values[state]) ? 0 : gap;
    }
    const double best = model.value(optimal, &optimal_visits_);
    double blind = -HUGE_VAL;
    for (std::uint32_t action = 0; action < model.actions; ++action)
      blind = std::max(blind, model.value(std::vector(optimal.size(), action)));
    price_ = std::max(price * (best - blind), 1e-9 * std::abs(best));
    visits_ = optimal_visits_;
  }

  BySize run() && {
    const Tree largest = anneal(limits_.frame, limits_.max_leaves, 0.7);
    std::vector<std::size_t> sizes = ladder_of_sizes(limits_);
    sizes.insert(sizes.begin(), limits_.frame.leaves());
    std::erase_if(sizes, [&](std::size_t size) { return size >= largest.leaves(); });
    for (const std::size_t size : sizes)
      anneal(limits_.frame, size, 0.3 / static_cast<double>(sizes.size()));
    // A size is worth showing only if it does better than all that are smaller.
    BySize found;
    double bar = -HUGE_VAL;
    for (auto& [size, entry] : best_) {
      if (entry.first > bar) found[size] = std::move(entry.second);
      bar = std::max(bar, entry.first);
    }
    return found;
  }

 private:
  /// The price of one more rule.
  [[nodiscard]] double marginal_price(const Tree& tree) const {
    return price_ / std::numbers::ln2 / static_cast<double>(tree.leaves());
  }

  double score(const Tree& tree) {
    const std::vector<std::uint32_t> policy = policy_of(tree, table_.rows);
    const double own =
        model_.value(policy, &last_visits_) - (price_ * std::log2(length(tree, vocabulary_)));
    effort_ += static_cast<double>((10 * policy.size()) + (model_.links.size() * 10));
    for (std::size_t state = 0; state < policy.size(); ++state) {
      float& returns = returns_to_[state][policy[state]];
      returns += 0.2F * (static_cast<float>(last_visits_[state]) - returns);
    }
    auto& [most, best] = best_.try_emplace(tree.leaves(), own, tree).first->second;
    if (own > most) std::tie(most, best) = std::pair(own, tree);
    return own;
  }

  void weigh() {
    for (std::size_t state = 0; state < costs_.rows(); ++state) {
      const double usual = std::min(visits_[state], 1 + optimal_visits_[state]);
      for (std::size_t action = 0; action < costs_.columns(); ++action) {
        const double visits = std::max<double>(usual, returns_to_[state][action]);
        costs_[state][action] = static_cast<float>(visits * gaps_[state][action]);
      }
    }
  }

  Tree anneal(const Tree& start, std::size_t leaves, double share) {
    constexpr std::size_t kFirstFits = 8;
    const auto moves = static_cast<double>(1000 + (kMovesForEachState * costs_.rows()));
    const double begun = effort_ + fitter_.effort();
    visits_ = optimal_visits_;
    Tree tree = start;
    double present = score(tree);
    std::pair best(present, tree);
    for (std::size_t move = 0;; ++move) {
      const double progress = std::max((effort_ + fitter_.effort() - begun) / kAnnealingEffort,
                                       static_cast<double>(move) / moves) /
                              share;
      if (progress >= 1 && move > 0) return best.second;
      weigh();
      const double price = marginal_price(tree) * std::exp(random_.uniform(-3, 0));
      Tree other = move < kFirstFits ? fitter_.resized(start, {leaves, price / 1000})
                   : random_.chance(0.6)
                       ? fitter_.altered(tree, {leaves, price})
                       : edited(tree, table_.rows, columns_, vocabulary_, random_);
      if (other == tree || other.leaves() > leaves || !limits_.allow(other)) continue;
      const double own = score(other);
      const double temperature = 0.3 * marginal_price(tree) * (1 - progress);
      if (own - present <= temperature * std::log(random_.uniform() + 1e-300)) continue;
      tree = std::move(other);
      present = own;
      if (own > best.first) best = {own, tree};
      if (move >= kFirstFits) visits_ = last_visits_;
    }
  }

  const Dynamics& model_;
  std::vector<Column> columns_;
  BinnedRows table_;
  Table<float> costs_, returns_to_;
  const Vocabulary& vocabulary_;
  const Limits& limits_;
  Random& random_;
  Fitter fitter_;
  Table<double> gaps_;
  /// Under the optimal policy, the present tree, and the last that was scored.
  std::vector<double> optimal_visits_, visits_, last_visits_;
  double price_ = 0;
  double effort_ = 0;
  std::map<std::size_t, std::pair<double, Tree>> best_;
};

}  // namespace

std::vector<std::size_t> ladder_of_sizes(const Limits& limits) {
  const std::size_t fewest = limits.frame.leaves();
  std::vector<std::size_t> sizes;
  for (std::size_t more = 1; fewest + more < limits.max_leaves; more += (more + 2) / 3)
    sizes.push_back(fewest + more);
  sizes.push_back(limits.max_leaves);
  return sizes;
}

StateModel::StateModel(StateCounts counts, const Vocabulary& vocabulary, double gamma)
    : counts_(std::move(counts)),
      vocabulary_(&vocabulary),
      gamma_(gamma),
      learned_(counts_.dynamics({1})) {
  for (std::size_t left_out = 0; left_out < StateCounts::kFolds; ++left_out) {
    StateCounts::Folds weights{};
    std::fill(weights.begin() + 1, weights.end(), 1);
    weights[left_out] = 0;
    held_out_.push_back(counts_.dynamics(weights));
  }
}

bool StateModel::knows(Column column) const {
  const auto is_known = [&](std::size_t signal) {
    return std::ranges::binary_search(vocabulary_->discrete(), signal);
  };
  return is_known(column.first) && (column.sign == 0 || is_known(column.second));
}

bool StateModel::knows(const Tree& tree) const {
  return tree.is_leaf() || (knows(tree.cut.column) && knows(tree.sides[0]) && knows(tree.sides[1]));
}

BySize StateModel::search(const Limits& limits, double price, Random& random) const {
  if (!knows(limits.frame)) return {};
  std::vector<Column> columns = vocabulary_->columns();
  std::erase_if(columns, [&](Column column) { return !knows(column); });
  return Annealer(learned_, rows(), std::move(columns), *vocabulary_, limits, gamma_, price, random)
      .run();
}

std::optional<Estimate> StateModel::lead(const Tree& tree, const Tree& reference) const {
  if (!knows(tree) || !knows(reference)) return std::nullopt;
  const std::vector<std::uint32_t> one = policy_of(tree, rows());
  const std::vector<std::uint32_t> other = policy_of(reference, rows());
  std::vector<double> leads;
  leads.reserve(held_out_.size());
  for (const Dynamics& model : held_out_) leads.push_back(model.value(one) - model.value(other));
  const auto folds = static_cast<double>(leads.size() - 1);
  return Estimate{leads[0], (folds - 1) * estimate_of(std::span(leads).subspan(1)).error};
}

}  // namespace peephole::refine::trees
