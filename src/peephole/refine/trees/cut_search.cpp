#include "peephole/refine/trees/cut_search.h"

#include <algorithm>
#include <numeric>

namespace peephole::refine::trees {
namespace {

/// The share of its gain that a cut loses for a complexity of one rule.
constexpr double kComplexityDiscount = 0.15;

class CutSearch {
 public:
  CutSearch(const BinnedRows::Bins& bins, std::span<const std::uint32_t> rows,
            Matrix<const float> costs, Criterion criterion, const Vocabulary& vocabulary)
      : bins_(bins),
        vocabulary_(vocabulary),
        criterion_(criterion),
        actions_(costs.columns()),
        sums_((bins.count + 1) * actions_),
        total_(actions_),
        inside_(actions_) {
    std::vector<std::uint8_t> used(bins.count + 1);
    for (std::size_t place = 0; place < rows.size(); ++place) {
      const std::size_t code = bins.codes[rows[place]];
      used[code] = 1;
      for (std::size_t action = 0; action < actions_; ++action)
        sums_[(code * actions_) + action] += costs[place][action];
    }
    for (std::size_t code = 0; code < used.size(); ++code) {
      if (used[code] == 0) continue;
      if (code < bins.count) used_.push_back(code);
      add(code, total_);
    }
    has_blank_ = used.back() != 0;
    before_ = cost([&](std::size_t action) { return total_[action]; });
  }

  std::optional<ScoredCut> best() && {
    const bool labelled = vocabulary_.labels_of(bins_.column) != nullptr;
    if (vocabulary_.ordered(bins_.column)) try_thresholds(labelled);
    if (labelled) try_sets();
    return std::move(best_);
  }

 private:
  void add(std::size_t code, std::vector<double>& sums) const {
    for (std::size_t action = 0; action < actions_; ++action)
      sums[action] += sums_[(code * actions_) + action];
  }

  template <typename CostOf>
  [[nodiscard]] double cost(const CostOf& cost_of) const {
    double least = cost_of(0);
    for (std::size_t action = 1; action < actions_; ++action)
      least = std::min(least, cost_of(action));
    if (criterion_ == Criterion::kLeast || least <= 0) return least;
    double inverse = 0;
    for (std::size_t action = 0; action < actions_; ++action) inverse += 1 / cost_of(action);
    return 1 / inverse;
  }

  /// Of the rows `inside_` against the rest.
  [[nodiscard]] double gain() const {
    return before_ - cost([&](std::size_t action) { return inside_[action]; }) -
           cost([&](std::size_t action) { return total_[action] - inside_[action]; });
  }

  [[nodiscard]] double bar() const { return best_ ? best_->gain : 1e-6 * before_; }

  void offer(Cut cut, double gained) {
    gained /= 1 + (kComplexityDiscount * complexity(cut, vocabulary_));
    if (gained > bar()) best_ = {std::move(cut), gained};
  }

  void try_thresholds(bool labelled) {
    std::ranges::fill(inside_, 0);
    double most = 0;
    std::size_t chosen = 0;
    for (std::size_t place = 0; place + 1 < used_.size(); ++place) {
      add(used_[place], inside_);
      if (const double gained = gain(); gained > most)
        std::tie(most, chosen) = std::pair(gained, place);
    }
    if (most == 0) return;
    // Of the thresholds that divide these rows alike, the middle one leaves the widest margin.
    const std::size_t top = labelled ? used_[chosen] : (used_[chosen] + used_[chosen + 1] - 1) / 2;
    offer({bins_.column, bins_.tops[top]}, most);
  }

  /// Each value alone, and for each action the values in which it is cheapest.
  void try_sets() {
    if (used_.size() + (has_blank_ ? 1 : 0) < 2) return;
    for (const std::size_t code : used_) {
      std::ranges::fill(inside_, 0);
      add(code, inside_);
      if (const double gained = gain(); gained > bar()) offer(among({&code, 1}), gained);
    }
    if (used_.size() + (has_blank_ ? 1 : 0) < 3) return;
    for (std::size_t action = 0; action < actions_; ++action) {
      std::vector<std::size_t> order = used_;
      std::ranges::stable_sort(order, {}, [&](std::size_t code) {
        const auto own = std::span(sums_).subspan(code * actions_, actions_);
        return own[action] / (std::accumulate(own.begin(), own.end(), 0.0) + 1e-30);
      });
      std::ranges::fill(inside_, 0);
      double most = 0;
      std::size_t count = 0;
      for (std::size_t place = 0; place + (has_blank_ ? 0 : 1) < order.size(); ++place) {
        add(order[place], inside_);
        if (const double gained = gain(); gained > most)
          std::tie(most, count) = std::pair(gained, place + 1);
      }
      const bool rest_is_shorter = !has_blank_ && 2 * count > order.size();
      const std::span<const std::size_t> all = order;
      if (most > bar()) offer(among(rest_is_shorter ? all.subspan(count) : all.first(count)), most);
    }
  }

  [[nodiscard]] Cut among(std::span<const std::size_t> codes) const {
    Cut cut{bins_.column};
    for (const std::size_t code : codes)
      cut.members.push_back(static_cast<float>(bins_.tops[code]));
    std::ranges::sort(cut.members);
    return cut;
  }

  const BinnedRows::Bins& bins_;
  const Vocabulary& vocabulary_;
  Criterion criterion_;
  std::size_t actions_;
  /// By bin, then by action.
  std::vector<float> sums_;
  std::vector<double> total_, inside_;
  /// The bins that hold any of the rows, the blank one apart.
  std::vector<std::size_t> used_;
  bool has_blank_ = false;
  double before_ = 0;
  std::optional<ScoredCut> best_;
};

}  // namespace

std::optional<ScoredCut> best_cut(const BinnedRows::Bins& bins, std::span<const std::uint32_t> rows,
                                  Matrix<const float> costs, Criterion criterion,
                                  const Vocabulary& vocabulary) {
  return CutSearch(bins, rows, costs, criterion, vocabulary).best();
}

}  // namespace peephole::refine::trees
