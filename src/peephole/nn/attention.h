#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "peephole/nn/convolutions.h"
#include "peephole/nn/kernels/scoring.h"

namespace peephole::nn {

/// What a head says of where it looked: nothing; its weight at every position; the mean row and
/// column under those weights, each from -1 to 1; or its sum twice more, with each vector times its
/// row, and times its column. Those moments say where each channel's features lie even while the
/// weights are uniform, and for several objects at once.
enum class Position : std::uint8_t { kNone, kWeights, kCode, kMoments };
constexpr std::array<const char*, 4> kPositionNames{"none", "weights", "code", "moments"};
/// Throws for any other name.
[[nodiscard]] Position position_named(std::string_view name);

/// Chooses, step by step, what a recurrent cell reads of a CNN's last map. A head scores position
/// i as w . tanh(A v_i + B h + b), where h is the cell's last output, and gives the sum of the
/// vectors under the softmax of those scores. A v_i is computed once for each distinct vector.
///
/// A head averages all that it attends to. Several heads can keep objects apart.
class Attention {
 public:
  struct Shape {
    /// The cell's width.
    std::size_t memory = 0;
    std::size_t units = 0;
    std::size_t heads = 1;
    Position position = Position::kWeights;
  };

  /// For moments, rows and columns run from minus this to plus this. At 1, a small object among
  /// blank positions moves them too little for the cell to notice soon.
  static constexpr float kReach = 4;

  /// `map` must outlive it.
  Attention(Layout& layout, const std::string& name, Convolutions& map, const Shape& shape,
            Precision precision);

  /// Each head's sum, then each head's position.
  [[nodiscard]] std::size_t outputs() const {
    return shape_.heads * (map_->channels() + position_width());
  }
  /// The scratch space for one image, if no patch repeats.
  [[nodiscard]] double bytes_per_image() const;

  /// After the map's forward pass. Each `read` will write its rows of `output`.
  void begin(const Weights& weights, Matrix<float> output);
  /// One time step, whose images start at `first_row`.
  void read(const Weights& weights, std::size_t first_row, Matrix<const float> hidden);

  /// For each row that has been read, each head's weight at each position.
  [[nodiscard]] Matrix<const float> weights() const { return weights_; }

  /// A backward pass is one `begin_backward`, a `read_backward` for each step, and `end_backward`.
  /// It adds to the map's gradient, and overwrites its slots of `gradients`.
  void begin_backward(std::span<float> gradients);
  /// Adds to `hidden_gradient`.
  void read_backward(const Weights& weights, std::size_t first_row,
                     Matrix<const float> output_gradient, Matrix<float> hidden_gradient,
                     std::span<float> gradients);
  /// `hidden` has what every `read` was given.
  void end_backward(const Weights& weights, Matrix<const float> hidden, std::span<float> gradients);

 private:
  [[nodiscard]] std::size_t position_width() const;
  [[nodiscard]] Glance glance_at(const Weights& weights, std::size_t row);
  /// A row of outputs, or of their gradients, as its two parts with a row for each head.
  template <typename T>
  [[nodiscard]] std::pair<Matrix<T>, Matrix<T>> parts_of(std::span<T> row) const;
  [[nodiscard]] Matrix<float> weights_at(std::size_t row);

  Convolutions* map_;
  Shape shape_;
  Linear to_keys_, to_query_;
  Slot bias_, heads_;
  /// The row and the column of each position, for a code or for moments.
  Table<float> coordinates_;

  Matrix<float> output_;
  Table<float> keys_, queries_, weights_;
  Buffer<float> scratch_;
  Table<float> key_gradient_, query_gradient_, weight_gradient_, passed_back_;
};

}  // namespace peephole::nn
