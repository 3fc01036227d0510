#include "peephole/refine/trees/vocabulary.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace peephole::refine::trees {
namespace {

/// The pairs grow as the square of the values, and each is a chance to fit noise.
constexpr std::size_t kMaxPaired = 16;
/// With more features, only those that a teacher remembers have their past offered.
constexpr std::size_t kMaxWithPast = 32;
constexpr std::size_t kDiscreteLags = 4;
constexpr std::size_t kActionLags = 2;

std::vector<float> column_of(Matrix<const float> sample, std::size_t column) {
  std::vector<float> values(sample.rows());
  for (std::size_t row = 0; row < values.size(); ++row) values[row] = sample[row][column];
  return values;
}

}  // namespace

Vocabulary::Vocabulary(std::vector<Feature> features, Feature action)
    : variables_(std::move(features)) {
  for (std::size_t feature = 0; feature < variables_.size(); ++feature)
    signals_.push_back({feature});
  variables_.push_back(std::move(action));
  variables_.push_back({.name = "reward"});
}

void Vocabulary::choose_candidates(Matrix<const float> sample, const std::vector<bool>& offered,
                                   std::span<const Signal> remembers) {
  const bool narrow = std::ranges::count(offered, true) <= std::ptrdiff_t{kMaxWithPast};
  distinct_.resize(feature_count());
  std::vector<std::uint32_t> reals;
  std::vector<std::uint32_t> wholes;
  for (std::uint32_t feature = 0; feature < feature_count(); ++feature) {
    if (!offered[feature]) continue;
    columns_.push_back({feature});
    std::vector<float> seen = column_of(sample, feature);
    const bool whole = std::ranges::all_of(seen, [](float x) { return x == std::floor(x); });
    all_discrete_ = all_discrete_ && whole;
    if (whole) discrete_.push_back(feature);
    if (whole) distinct_[feature] = std::set(seen.begin(), seen.end()).size();
    const bool flag = whole && std::ranges::min(seen) >= 0 && std::ranges::max(seen) <= 1;
    if (variables_[feature].ordered() && !flag) (whole ? wholes : reals).push_back(feature);
    if (narrow || std::ranges::count(remembers, feature, &Signal::variable) > 0)
      add_pieces(feature, std::move(seen));
  }
  add_pairs(reals);
  add_pairs(wholes);
  for (std::size_t lag = 1; lag <= kActionLags; ++lag)
    columns_.push_back({add_signal({feature_count(), Piece::Kind::kLag, lag})});
  for (const Signal& piece : remembers) {
    // A rule can add up numbers, but cannot count each of several labels.
    if (piece.kind == Piece::Kind::kSum && !variables_[piece.variable].ordered()) continue;
    if (piece.kind != Piece::Kind::kCell) columns_.push_back({add_signal(piece)});
  }
  std::ranges::sort(columns_, {}, [&](Column own) { return std::pair(class_of(own), own); });
  columns_.erase(std::unique(columns_.begin(), columns_.end()), columns_.end());
}

void Vocabulary::withdraw(Class unwanted) {
  std::erase_if(columns_, [&](Column own) { return class_of(own) == unwanted; });
}

std::uint32_t Vocabulary::add_signal(const Signal& signal) {
  const auto known = std::ranges::find_if(signals_, [&](const Signal& own) {
    return own.variable == signal.variable && own.kind == signal.kind && own.lag == signal.lag;
  });
  const auto place = static_cast<std::uint32_t>(known - signals_.begin());
  if (known == signals_.end()) signals_.emplace_back();
  signals_[place] = signal;
  return place;
}

void Vocabulary::add_pieces(std::size_t variable, std::vector<float> seen) {
  using Kind = Piece::Kind;
  const Feature& feature = variables_[variable];
  const auto add = [&](Kind kind, std::size_t lag = 0, float usual = 0) {
    columns_.push_back({add_signal({variable, kind, lag, usual})});
  };
  const bool whole = std::ranges::binary_search(discrete_, variable);
  for (std::size_t lag = 1; lag <= (whole ? kDiscreteLags : 1); ++lag) add(Kind::kLag, lag);
  add(Kind::kFirst);
  if (feature.ordered()) {
    add(Kind::kSum);
    columns_.push_back(
        {static_cast<std::uint32_t>(variable), add_signal({variable, Kind::kLag, 1}), -1});
  }
  // A value that fills most of the steps is their median.
  const auto middle = seen.begin() + (std::ssize(seen) / 2);
  std::ranges::nth_element(seen, middle);
  if (2 * std::ranges::count(seen, *middle) > std::ssize(seen)) {
    add(Kind::kLast, 0, *middle);
    add(Kind::kSince, 0, *middle);
  }
}

void Vocabulary::add_pairs(const std::vector<std::uint32_t>& signals) {
  const std::size_t count = std::min(signals.size(), kMaxPaired);
  for (std::size_t one = 0; one < count; ++one) {
    for (std::size_t other = one + 1; other < count; ++other) {
      columns_.push_back({signals[one], signals[other], 1});
      columns_.push_back({signals[one], signals[other], -1});
    }
  }
}

Vocabulary::Class Vocabulary::class_of(Column column) const {
  if (column.first >= feature_count()) return Class::kPiece;
  if (column.sign == 0) return Class::kValue;
  return column.second < feature_count() ? Class::kPair : Class::kChange;
}

const Feature* Vocabulary::labels_of(Column column) const {
  const Signal& signal = signals_[column.first];
  const Feature& variable = variables_[signal.variable];
  const bool counts = signal.kind == Piece::Kind::kSince || signal.kind == Piece::Kind::kSum;
  return column.sign != 0 || counts || variable.kind == Feature::Kind::kReal ? nullptr : &variable;
}

bool Vocabulary::ordered(Column column) const {
  const Feature* const labels = labels_of(column);
  return labels == nullptr || labels->ordered();
}

std::string Vocabulary::text(Column column) const {
  const auto name = [&](std::uint32_t place) {
    const Signal& signal = signals_[place];
    const Piece piece{signal.kind, variables_[signal.variable].name, signal.lag};
    return signal.kind == Piece::Kind::kCell ? piece.variable : piece.text();
  };
  if (column.sign == 0) return name(column.first);
  return fmt::format("{} {} {}", name(column.first), column.sign > 0 ? '+' : '-',
                     name(column.second));
}

}  // namespace peephole::refine::trees
