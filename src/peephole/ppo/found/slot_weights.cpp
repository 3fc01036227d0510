#include "peephole/ppo/found/slot_weights.h"

namespace peephole::found {
namespace {

nn::Slot rows_of(const Remembered& piece, const nn::Layout::Entry& reader) {
  const nn::Slot& all = reader.slot;
  return {all.offset + ((all.rows - reader.spare_rows + piece.first_slot) * all.columns),
          piece.slots, all.columns};
}

}  // namespace

void connect(const Remembered& piece, float size, Random& random, Policy& policy,
             nn::Adam& optimizer) {
  for (const nn::Layout::Entry& reader : policy.layout().entries()) {
    if (reader.spare_rows == 0 || piece.slots == 0) continue;
    Table<float> fresh(reader.slot.rows - reader.spare_rows + policy.slots().used(),
                       reader.slot.columns);
    reader.initializer(fresh, random);
    const nn::Slot rows = rows_of(piece, reader);
    std::ranges::transform(fresh.values().first(rows.size()),
                           rows.values(policy.weights().change()).begin(),
                           [size](float weight) { return size * weight; });
    optimizer.forget(rows);
  }
}

void disconnect(const Remembered& piece, std::span<const float> means, Policy& policy,
                nn::Adam& optimizer) {
  const std::vector<nn::Layout::Entry>& entries = policy.layout().entries();
  const std::span<float> all = policy.weights().change();
  for (auto reader = entries.begin(); reader != entries.end(); ++reader) {
    if (reader->spare_rows == 0 || piece.slots == 0) continue;
    const auto bias = std::find_if(reader, entries.end(), [](const nn::Layout::Entry& entry) {
      return entry.name.ends_with(".bias");
    });
    const nn::Slot rows = rows_of(piece, *reader);
    for (std::size_t row = 0; row < rows.rows; ++row) {
      for (std::size_t column = 0; column < rows.columns; ++column)
        bias->slot.values(all)[column] +=
            means[row] * std::exchange(rows.matrix(all)[row][column], 0.0F);
    }
    optimizer.forget(rows);
  }
}

}  // namespace peephole::found
