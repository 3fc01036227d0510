#include "peephole/refine/trees/interview.h"

#include <algorithm>
#include <memory>

#include "peephole/core/error.h"
#include "peephole/refine/trees/parsing.h"

namespace peephole::refine::trees {
namespace {

/// After this many refusals in one observation, no more is proposed there.
constexpr std::size_t kMaxRefusals = 3;
/// Of the whole budget.
constexpr double kShareForADossier = 0.04;

std::optional<Path> first_free_split(const Tree& tree) {
  for (const Path& path : paths_of(tree)) {
    if (const Tree& node = node_at(tree, path); !node.is_leaf() && node.fixed == 0) return path;
  }
  return std::nullopt;
}

}  // namespace

Interview::Interview(Search& search, Playground& playground, const Vocabulary& vocabulary,
                     Limits& limits, std::span<const std::string> actions, Random& random)
    : search_(search),
      playground_(playground),
      vocabulary_(vocabulary),
      limits_(limits),
      actions_(actions),
      random_(random),
      last_fixed_(static_cast<std::uint32_t>(limits.frame.leaves() - 1)) {}

Tree Interview::run(Tree tree, const Designer& designer, double until) {
  tree_ = std::move(tree);
  const Tree start = limits_.frame;
  const auto after = [&](double share) {
    return playground_.spent() + (share * (until - playground_.spent()));
  };
  bool searched_again = false;
  while (first_free_split(tree_)) {
    const Dossier dossier(tree_, playground_, vocabulary_, search_, actions_,
                          std::min(playground_.spent() + kShareForADossier, after(0.3)), random_);
    bool changed = false;
    for (auto path = first_free_split(tree_); path && !changed; path = first_free_split(tree_))
      changed = ask(designer, dossier, *path);
    if (changed) tree_ = search_.improve(tree_, after(0.5));
    searched_again = searched_again || changed;
  }
  if (searched_again) merge_back(start, until);
  return std::move(tree_);
}

bool Interview::ask(const Designer& designer, const Dossier& dossier, const Path& path) {
  const Cut suggested = node_at(tree_, path).cut;
  Proposal proposal = dossier.proposal(path, limits_.frame);
  // A copy of the proposal may outlive this call, and then has nothing left to refer to.
  const auto finished = std::make_shared<bool>(false);
  const auto require_pending = [alive = std::weak_ptr(finished)] {
    if (alive.expired()) fail("this proposal has been answered, so it gives no more previews");
  };
  proposal.preview = [&, require_pending](const Question& question) {
    require_pending();
    return dossier.preview(path, dossier.lexicon().cuts(question));
  };
  proposal.parse = [&, require_pending](std::string_view text) {
    require_pending();
    return Question{.written = statements_of(parse_cuts(text, vocabulary_), vocabulary_)};
  };
  proposal.finish = [alive = std::weak_ptr(finished)] {
    if (const auto flag = alive.lock()) *flag = true;
  };
  ++proposals_;
  const std::optional<Question> answer = designer(proposal);
  const std::vector<Cut> cuts = answer ? dossier.lexicon().cuts(*answer) : std::vector<Cut>();
  const Crossing visits = dossier.crossing(path, cuts);
  const bool as_suggested = cuts == std::vector{suggested};
  if (as_suggested || (visits[0][0] + visits[0][1] > 0 && visits[1][0] + visits[1][1] > 0)) {
    const bool alike = visits[0][1] + visits[1][0] == 0 || visits[0][0] + visits[1][1] == 0;
    const Preview worth = dossier.preview(path, cuts);
    splits_.push_back({proposal.episode, proposal.observation, statements_of(cuts, vocabulary_)[1],
                       worth.gain, 0, worth.gain_error});
    cuts_.push_back(cuts);
    accept(path, dossier.recut(path, cuts, last_fixed_));
    // The dossier knows the splits below by their paths, which other words may have changed.
    const bool keeps_its_paths = as_suggested || node_at(tree_, path).leaves() == 2;
    return !(alike && keeps_its_paths);
  }
  const std::uint32_t slot = Limits::slot_at(tree_, path);
  std::vector<Column>& declined = limits_.declined[slot];
  declined.push_back(suggested.column);
  if (++refusals_[slot] == kMaxRefusals) declined = vocabulary_.columns();
  node_at(tree_, path) = dossier.leaf_in_place_of(path);
  if (*finished) {
    while (const auto free = first_free_split(tree_))
      node_at(tree_, *free) = dossier.leaf_in_place_of(*free);
    limits_.max_leaves = tree_.leaves();
  }
  return true;
}

void Interview::accept(const Path& path, Tree node) {
  const std::vector<Column> declined = limits_.declined[Limits::slot_at(tree_, path)];
  for (const Path& own : paths_of(node)) {
    const Tree& below = node_at(node, own);
    for (std::size_t side = 0; side < 2 && below.fixed > 0; ++side)
      limits_.declined[Limits::slot_under(below, side, 0)] = declined;
  }
  node_at(tree_, path) = std::move(node);
  limits_.frame = filled(tree_, {});
  // A question of several parts takes more rules than the suggestion did.
  limits_.max_leaves = std::max(limits_.max_leaves, limits_.frame.leaves());
  while (tree_.leaves() > limits_.max_leaves) node_at(tree_, *first_free_split(tree_)).become(0);
}

void Interview::merge_back(const Tree& start, double until) {
  for (const Path& path : paths_of(tree_)) {
    if (Tree& node = node_at(tree_, path); node.fixed >= start.leaves()) node.fixed = 0;
  }
  tree_.tidy();
  tree_ = search_.merge_back(std::move(tree_), until);
  std::vector<Cut> left;
  for (const Path& path : paths_of(tree_)) {
    const Tree& node = node_at(tree_, path);
    if (!node.is_leaf() && node.fixed == 0) left.push_back(node.cut);
  }
  for (std::size_t number = 0; number < splits_.size(); ++number) {
    const auto kept = std::ranges::find_first_of(left, cuts_[number]);
    if (kept == left.end()) splits_[number].merged = playground_.returns().size();
    if (kept != left.end()) left.erase(kept);
  }
}

}  // namespace peephole::refine::trees
