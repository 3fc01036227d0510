#include "peephole/refine/trees/imitation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "peephole/refine/trees/fitter.h"

namespace peephole::refine::trees {
namespace {

constexpr std::size_t kMaxLabelled = 30'000;
/// So that an episode that is stuck does not fill the sample.
constexpr double kLabelsFromAnEpisode = 150;
/// A saturated logit says that an action is bad, but no longer how bad.
constexpr float kLargestGap = 5;
constexpr double kEffortForACopy = 6e7;

}  // namespace

Imitation::Imitation(const Teacher& teacher, const Vocabulary& vocabulary)
    : teacher_(&teacher),
      vocabulary_(&vocabulary),
      sample_(vocabulary.signals().size(), kMaxLabelled),
      costs_(sample_.capacity(), vocabulary.action_count()) {}

std::size_t Imitation::label_an_episode(const Tree* player, Playground& playground,
                                        Random& random) {
  std::vector<float> gaps;
  const auto choose = [&](Row row, const Teacher::Step& step) {
    const std::span<const float> logits = teacher_->logits(step);
    const auto best = std::ranges::max_element(logits);
    for (const float logit : logits) gaps.push_back(std::min(*best - logit, kLargestGap));
    return player != nullptr ? player->act(row) : static_cast<std::uint32_t>(best - logits.begin());
  };
  const Episode episode = playground.play(choose, {.seed = random.next()});
  const Matrix<const float> labels(gaps, episode.steps(), costs_.columns());
  std::size_t offered = 0;
  for (std::size_t step = 0; step < episode.steps(); ++step) {
    if (!random.chance(kLabelsFromAnEpisode / static_cast<double>(episode.steps()))) continue;
    ++offered;
    if (const auto place = sample_.add(episode.row(step), random))
      std::ranges::copy(labels[step], costs_[*place].begin());
  }
  return offered;
}

std::vector<Tree> Imitation::fits(const Tree& tree, Playground& playground, const Limits& limits,
                                  double until, Random& random) {
  for (std::size_t labelled = 0; playground.has_time(until) && labelled < kMaxLabelled / 2;) {
    const Tree* player = nullptr;
    if (!last_fits_.empty()) {
      const std::size_t from_the_end = random.below((last_fits_.size() + 1) / 2);
      player = random.chance(0.5) ? &tree : &last_fits_[last_fits_.size() - 1 - from_the_end];
    }
    labelled += label_an_episode(player, playground, random);
  }
  if (sample_.rows().empty()) return {};
  const BinnedRows table(sample_.rows(), vocabulary_->columns(), *vocabulary_);
  const Matrix<const float> costs = costs_.view().slice_rows(0, table.rows.rows());
  Fitter fitter(table, costs, *vocabulary_, limits, random);
  const double price = 1e-5 * std::reduce(costs.values().begin(), costs.values().end(), 0.0);
  last_fits_.clear();
  Tree grown = limits.frame;
  for (const std::size_t leaves : ladder_of_sizes(limits)) {
    grown = fitter.fit(std::move(grown), {leaves, price}, kEffortForACopy);
    if (last_fits_.empty() || grown != last_fits_.back()) last_fits_.push_back(grown);
    if (2 * (grown.leaves() + 1) < leaves) break;  // more rules do not pay their price
  }
  std::vector<Tree> trees = last_fits_;
  for (const std::size_t leaves : {tree.leaves(), tree.leaves() + 1 + (tree.leaves() / 3)})
    trees.push_back(
        fitter.fit(tree, {std::min(leaves, limits.max_leaves), price}, kEffortForACopy));
  return trees;
}

std::vector<Tree> shorter_copies(const Tree& tree, Matrix<const float> rows,
                                 const Vocabulary& vocabulary, const Limits& limits,
                                 Random& random) {
  Table<float> costs(rows.rows(), vocabulary.action_count());
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    std::ranges::fill(costs[row], 1.0F);
    costs[row][tree.act(rows[row])] = 0;
  }
  const BinnedRows table(rows, vocabulary.columns(), vocabulary);
  Fitter fitter(table, costs, vocabulary, limits, random);
  const double price = 1e-3 * static_cast<double>(rows.rows());
  std::vector<Tree> trees;
  for (const std::size_t leaves : ladder_of_sizes(limits)) {
    if (leaves >= tree.leaves()) break;
    trees.push_back(fitter.fit(limits.frame, {leaves, price}, kEffortForACopy / 4));
    trees.push_back(fitter.resized(tree, {leaves, price}));
  }
  return trees;
}

}  // namespace peephole::refine::trees
