#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "peephole/core/matrix.h"
#include "peephole/env/feature.h"
#include "peephole/refine/signals.h"

namespace peephole::refine::trees {

/// The value of each Signal at one step. A blank piece of the past is NaN.
using Row = std::span<const float>;

/// What a cut reads: one signal, or the sum or difference of two.
struct Column {
  std::uint32_t first = 0;
  std::uint32_t second = 0;
  /// Of the second signal. 0 if there is none.
  std::int8_t sign = 0;

  double operator()(Row row) const {
    return sign == 0 ? row[first] : double{row[first]} + (sign * double{row[second]});
  }
  auto operator<=>(const Column&) const = default;
};

/// All that the rules of one task may speak of. The first signals are the features, in order.
class Vocabulary {
 public:
  /// How hard a column is to read, easiest first.
  enum class Class : std::uint8_t { kValue, kPair, kChange, kPiece };

  /// With the features alone, and no candidates.
  Vocabulary(std::vector<Feature> features, Feature action);
  /// Lists the candidates on the features that are `offered`. `sample` holds rows of features.
  void choose_candidates(Matrix<const float> sample, const std::vector<bool>& offered,
                         std::span<const Signal> remembers);
  /// Takes the candidates of one Class off the list.
  void withdraw(Class unwanted);

  [[nodiscard]] std::size_t feature_count() const { return variables_.size() - 2; }
  [[nodiscard]] std::size_t action_count() const { return variables_[feature_count()].levels(); }
  [[nodiscard]] const std::vector<Feature>& variables() const { return variables_; }
  [[nodiscard]] const std::vector<Signal>& signals() const { return signals_; }
  /// Those that the search may propose, by Class.
  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  /// The offered features that take whole numbers only.
  [[nodiscard]] const std::vector<std::size_t>& discrete() const { return discrete_; }
  /// How many values of a discrete feature the sample had.
  [[nodiscard]] std::size_t distinct(std::size_t feature) const { return distinct_[feature]; }
  [[nodiscard]] bool all_discrete() const { return all_discrete_; }

  [[nodiscard]] Class class_of(Column column) const;
  /// The variable whose labels name the column's values, or null if they are plain numbers.
  [[nodiscard]] const Feature* labels_of(Column column) const;
  [[nodiscard]] bool ordered(Column column) const;
  /// "angle - lag(angle,1)".
  [[nodiscard]] std::string text(Column column) const;

 private:
  std::uint32_t add_signal(const Signal& signal);
  void add_pieces(std::size_t variable, std::vector<float> seen);
  void add_pairs(const std::vector<std::uint32_t>& signals);

  std::vector<Feature> variables_;
  std::vector<Signal> signals_;
  std::vector<Column> columns_;
  std::vector<std::size_t> discrete_, distinct_;
  bool all_discrete_ = true;
};

}  // namespace peephole::refine::trees
