#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "peephole/audit/decisions.h"
#include "peephole/rules/rule.h"

namespace peephole::audit {

/// Something that a rule may read, in at most 33 bins: ranges or names, and last the missing.
struct RuleColumn {
  static constexpr std::size_t kMaxBins = 32;

  /// A set of bins, made by adding one to an earlier set, so that the sums over all take one pass.
  struct Subset {
    std::uint64_t bins = 0;
    std::size_t added = 0;
    /// Counted from 1, where 0 is the empty set.
    std::size_t earlier = 0;
  };

  /// `sample` is the steps to put in bins. `frame` must outlive it.
  RuleColumn(const DataFrame& frame, const Decisions& log, const Piece& piece, bool late,
             std::span<const std::uint32_t> sample);

  [[nodiscard]] bool named() const { return values->type == Series::Type::kName; }
  [[nodiscard]] std::size_t missing_bin() const { return bin_count - 1; }
  [[nodiscard]] std::size_t bin_of(std::size_t row) const;

  rules::Term term;
  /// By the row of the frame.
  std::shared_ptr<const Series> values;
  /// The greatest value of each range but the last.
  std::vector<double> edges;
  /// The bin of each name. If there are too many, the rare ones share one.
  std::vector<std::uint8_t> name_bins;
  std::size_t bin_count = 0;
  /// For each step of the sample.
  std::vector<std::uint8_t> bins;
  /// The ways to cut it.
  std::vector<Subset> subsets;
};

}  // namespace peephole::audit
