#include "peephole/refine/trees/lexicon.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "peephole/core/error.h"
#include "peephole/refine/trees/parsing.h"

namespace peephole::refine::trees {

Lexicon::Lexicon(const Tree& tree, const Vocabulary& vocabulary) : vocabulary_(&vocabulary) {
  for (std::uint32_t feature = 0; feature < vocabulary.feature_count(); ++feature) {
    features_.push_back(vocabulary.variables()[feature]);
    columns_.push_back({feature});
  }
  for (const Path& path : paths_of(tree)) {
    const Tree& node = node_at(tree, path);
    if (node.is_leaf()) continue;
    const Column column = node.cut.column;
    const Feature* const labels = vocabulary.labels_of(column);
    if (place_of(column) == columns_.size()) {
      columns_.push_back(column);
      features_.push_back(labels != nullptr ? *labels : Feature());
      features_.back().name = vocabulary.text(column);
      if (labels != nullptr) features_.back().labels.emplace_back("missing");
    }
    if (labels != nullptr) continue;
    std::vector<double>& edges = features_[place_of(column)].edges;
    const auto place = std::ranges::lower_bound(edges, node.cut.threshold);
    if (place == edges.end() || *place != node.cut.threshold)
      edges.insert(place, node.cut.threshold);
  }
}

std::size_t Lexicon::place_of(Column column) const {
  return static_cast<std::size_t>(std::ranges::find(columns_, column) - columns_.begin());
}

State Lexicon::state(Row row) const {
  State levels(features_.size());
  for (std::size_t place = 0; place < levels.size(); ++place) {
    const double value = columns_[place](row);
    levels[place] = std::isnan(value) ? static_cast<std::uint32_t>(features_[place].levels() - 1)
                                      : features_[place].level(value);
  }
  return levels;
}

Question Lexicon::question(const Cut& cut) const {
  const std::size_t place = place_of(cut.column);
  if (cut.members.empty()) return Question::above(place, features_[place].level(cut.threshold));
  std::vector<State> members;
  members.reserve(cut.members.size());
  for (const float member : cut.members) members.push_back({features_[place].level(member)});
  return Question::among({place}, std::move(members));
}

std::vector<Cut> Lexicon::cuts(const Question& question) const {
  if (!question.written[1].empty()) return parse_cuts(question.written[1], *vocabulary_);
  if (question.features.size() > 1 && question.members.size() > 1)
    fail("\"{:.200}\" lists whole states. Ask about one feature.", question.text(features_));
  std::vector<Cut> all;
  for (const std::size_t place : question.features) {
    const Feature& feature = features_.at(place);
    Cut cut{columns_[place], question.is_cut() ? feature.top(question.level) : 0};
    const Feature* const labels = vocabulary_->labels_of(cut.column);
    for (const State& member : question.members) {
      if (labels == nullptr || member[all.size()] >= labels->levels())
        fail("\"{:.200}\" asks for what is no value of {}", question.text(features_), feature.name);
      cut.members.push_back(static_cast<float>(feature.top(member[all.size()])));
    }
    all.push_back(std::move(cut));
  }
  return all;
}

Observation Lexicon::observation(const Tree& tree, const Path& path) const {
  Observation found;
  // For each feature that is asked for by its labels, whether each level is still possible.
  std::map<std::size_t, std::vector<bool>> possible;
  const Tree* node = &tree;
  for (const std::uint32_t side : path) {
    const Question asked = question(node->cut);
    node = &node->sides[side];
    if (asked.is_cut()) {
      found.conditions.push_back({asked, side == 1});
      continue;
    }
    const std::size_t count = features_[asked.features[0]].levels();
    std::vector<bool>& levels = possible.try_emplace(asked.features[0], count, true).first->second;
    for (std::uint32_t level = 0; level < count; ++level) {
      if (std::ranges::binary_search(asked.members, State{level}) != (side == 1))
        levels[level] = false;
    }
  }
  for (const auto& [feature, levels] : possible) {
    const auto left = std::ranges::count(levels, true);
    const bool listed = left > 0 && 2 * left <= std::ssize(levels);
    std::vector<State> members;
    for (std::uint32_t level = 0; level < levels.size(); ++level) {
      if (levels[level] == listed) members.push_back({level});
    }
    found.conditions.push_back({Question::among({feature}, std::move(members)), listed});
  }
  return found;
}

std::array<std::string, 2> statements_of(std::span<const Cut> cuts, const Vocabulary& vocabulary) {
  std::uint32_t unused = 0;
  const Lexicon lexicon(fixed_split(cuts, {}, {}, unused), vocabulary);
  std::array<std::vector<std::string>, 2> parts;
  for (const Cut& cut : cuts) {
    for (const bool answer : {false, true})
      parts[answer ? 1 : 0].push_back(lexicon.question(cut).text(lexicon.features(), answer));
  }
  return {fmt::format("{}", fmt::join(parts[0], " or ")),
          fmt::format("{}", fmt::join(parts[1], " and "))};
}

}  // namespace peephole::refine::trees
