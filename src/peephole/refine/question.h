#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "peephole/env/feature.h"

namespace peephole::refine {

/// The finest that a task can be seen: the level of each of its features.
using State = std::vector<std::uint32_t>;

/// What a new sensor would answer, with yes or no.
struct Question {
  std::vector<std::size_t> features;
  /// If there are any, it asks whether the features have one of these levels. They are sorted.
  std::vector<State> members;
  /// If not, it asks whether its one feature is above this level.
  std::uint32_t level = 0;
  /// In place of all those, from `Proposal::parse`: what its no says, and what its yes does. Such a
  /// question need not lie at an edge between levels, so a State cannot answer it.
  std::array<std::string, 2> written;

  static Question above(std::size_t feature, std::uint32_t level) { return {{feature}, {}, level}; }
  static Question among(std::vector<std::size_t> features, std::vector<State> members);
  /// "velocity > 0", "walls = top", "state in {a, b}" or "row = 1 and column = 0". A cut must be
  /// at an edge between the levels of its feature.
  static Question parse(std::string_view text, std::span<const Feature> known);

  [[nodiscard]] bool is_cut() const { return members.empty(); }
  [[nodiscard]] bool operator()(const State& state) const;
  /// The statement that the answer makes, as in "velocity <= 0".
  [[nodiscard]] std::string text(std::span<const Feature> known, bool answer = true) const;
  bool operator==(const Question&) const = default;
};

/// Throws if there is none of this name, with the nearest.
[[nodiscard]] std::size_t find_feature(std::span<const Feature> known, std::string_view name);

/// The same for a label of a discrete feature.
[[nodiscard]] std::uint32_t find_level(const Feature& feature, std::string_view label);

/// The parts of `text` between separators that are not in braces, without spaces around them.
[[nodiscard]] std::vector<std::string_view> parts_of(std::string_view text,
                                                     std::string_view separator);

}  // namespace peephole::refine
