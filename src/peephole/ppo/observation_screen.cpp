#include "peephole/ppo/observation_screen.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "peephole/core/error.h"
#include "peephole/env/feature.h"

namespace peephole {
namespace {

/// Values much rarer than this reach the Normalizer's clip even if they are counted.
constexpr double kRareShare = 1.0 / 64;
/// Values as frequent as this are counted up to kRecurringOrders above the usual, and others up to
/// kStrayOrders: 1,024 and 16 times.
constexpr double kRecurringShare = 1.0 / 512;
constexpr int kRecurringOrders = 10;
constexpr int kStrayOrders = 4;

}  // namespace

std::vector<ObservationScreen::Column> ObservationScreen::real_columns(const Policy& policy) {
  std::vector<Column> columns;
  std::size_t place = 0;
  for (const Part& part : policy.spaces().observation) {
    if (part.kind == Part::Kind::kImage || !policy.spec().input.robust) continue;
    for (std::size_t element = 0; element < part.width(); ++element, ++place) {
      if (part.kind == Part::Kind::kBox) columns.push_back({place, &part, element});
    }
  }
  return columns;
}

ObservationScreen::ObservationScreen(Policy& policy)
    : policy_(&policy), columns_(real_columns(policy)), distances_(columns_.size()) {}

void ObservationScreen::find_medians(const Rollout& rollout) {
  // Any middling value serves, so a few rows do. The golden ratio keeps them out of step with
  // episodes of any length.
  constexpr double kGolden = 0.6180339887498949;
  std::array<std::size_t, 31> rows{};
  for (double place = 0; std::size_t& row : rows) {
    place = std::fmod(place + kGolden, 1);
    row = valid_rows_[static_cast<std::size_t>(place * static_cast<double>(valid_rows_.size()))];
  }
  std::array<float, rows.size()> sample{};
  for (Column& column : columns_) {
    std::ranges::transform(rows, sample.begin(), [&](std::size_t row) {
      return rollout.observations[row][column.place];
    });
    column.median = lower_median(sample);
  }
}

int ObservationScreen::reach(std::size_t column, double share) const {
  const double nonzeros = distances_.nonzeros(column);
  const double rare = std::max(2.0, share * (nonzeros + distances_.zeros(column)));
  return distances_.largest(column, std::min(rare, nonzeros / 2));
}

void ObservationScreen::inspect(const Rollout& rollout, const Communicator& communicator,
                                Notices& notices) {
  if (columns_.empty()) return;
  valid_rows_.clear();
  for (std::size_t row = 0; row < rollout.valid.size(); ++row) {
    if (rollout.valid[row] != 0) valid_rows_.push_back(row);
  }
  if (!valid_rows_.empty()) find_medians(rollout);
  distances_.begin_batch();
  for (const std::size_t row : valid_rows_) {
    const std::span<const float> values = rollout.observations[row];
    for (std::size_t i = 0; i < columns_.size(); ++i)
      distances_.add(i, values[columns_[i].place] - columns_[i].median);
  }
  distances_.end_batch(communicator);

  for (std::size_t i = 0; policy_->spec().input.normalize && i < columns_.size(); ++i) {
    Column& column = columns_[i];
    const int usual = reach(i, kRareShare);
    const int recurring = reach(i, kRecurringShare);
    const int wanted =
        std::max(usual + kStrayOrders, recurring < usual + kRecurringOrders ? recurring + 1 : 0);
    const int earlier = column.fence.largest_passed;
    const bool mistaken = column.fence.move_to(wanted, distances_, i);
    if (mistaken) policy_->normalizer().restart(column.place);
    const int wildest = std::max(distances_.latest_largest(i), mistaken ? earlier : 0);
    if (wildest <= column.fence.limit || wildest < usual + kRecurringOrders) continue;
    notices.add(Notices::Topic::kWildObservation,
                fmt::format("The observation's {} was over {:.2g} from its median, and is usually "
                            "within {:.2g}. Such rare values are left out of the running "
                            "statistics, and the network sees them clipped. If their size matters, "
                            "give the value on a logarithmic scale.",
                            value_name(*column.part, column.element),
                            Magnitudes::bound(wildest - 1), Magnitudes::bound(usual)));
  }
}

bool ObservationScreen::needs_statistics(const Communicator& communicator, Notices& notices) const {
  if (columns_.empty()) return false;
  double unfit = 0;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const int usual = reach(i, kRareShare);
    const double spread = Magnitudes::bound(usual);
    const double middle = std::abs(columns_[i].median);
    const bool tiny = usual > 0 && spread < 1e-3;
    if (tiny || middle > Normalizer::kLimit || spread > 4 * Normalizer::kLimit) unfit = 1;
    if (policy_->spec().input.normalize || (!tiny && middle + spread < 1e3)) continue;
    notices.add(Notices::Topic::kRawObservation,
                fmt::format("The observation's {} lies within {:.2g} of {:g}, and a network learns "
                            "from values of about 1. Rescale it, or set net.normalize=true.",
                            value_name(*columns_[i].part, columns_[i].element),
                            usual > 0 ? spread : 0, columns_[i].median));
  }
  communicator.all_reduce(std::span(&unfit, 1));
  return unfit > 0 && policy_->spec().input.normalize;
}

void ObservationScreen::count(const Rollout& rollout, const Communicator& communicator) {
  Matrix<const float> counted = rollout.observations;
  for (std::size_t i = 0; policy_->spec().input.normalize && i < columns_.size(); ++i) {
    const Column& column = columns_[i];
    if (distances_.latest_largest(i) <= column.fence.limit) continue;
    if (counted.data() != cleaned_.values().data()) counted = without_gaps(counted, cleaned_);
    for (std::size_t row = 0; row < cleaned_.rows(); ++row) {
      float& value = cleaned_[row][column.place];
      if (Magnitudes::order(value - column.median) > column.fence.limit) value = column.median;
    }
  }
  policy_->observe(counted, rollout.valid, rollout.frames, communicator);
}

void ObservationScreen::save(TensorFile& file) const {
  if (columns_.empty()) return;
  distances_.save(file, "screen.observations.distances");
  for (const Column& column : columns_) {
    const std::array orders{column.fence.limit, column.fence.largest_passed};
    file.append("screen.observations.fences", std::span(orders));
  }
}

void ObservationScreen::restore(const TensorFile& file) {
  if (columns_.empty()) return;
  distances_.restore(file, "screen.observations.distances");
  Table<std::uint8_t> orders(columns_.size(), 2);
  file.read("screen.observations.fences", orders.values());
  for (std::size_t i = 0; i < columns_.size(); ++i)
    columns_[i].fence = {orders[i][0], orders[i][1]};
}

}  // namespace peephole
