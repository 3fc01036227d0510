#include "peephole/nn/adam.h"

#include <cmath>
#include <numeric>

#include "peephole/core/threads.h"
#include "peephole/nn/kernels/denormals.h"
#include "peephole/nn/kernels/elementwise.h"

namespace peephole::nn {
namespace {

constexpr float kBeta1 = 0.9F;
constexpr float kBeta2 = 0.999F;

/// A worker's part of a flat array, in whole cache lines.
std::span<float> part(std::span<float> all, std::size_t worker, std::size_t workers) {
  constexpr std::size_t kLine = 16;
  const Share lines = share_of((all.size() + kLine - 1) / kLine, worker, workers);
  const std::span<float> rest = all.subspan(std::min(all.size(), lines.first * kLine));
  return rest.first(std::min(rest.size(), lines.count * kLine));
}

}  // namespace

Adam::Adam(std::size_t size, std::size_t workers, float epsilon)
    : gradients_(workers, Buffer<float>(size)),
      square_sums_(workers),
      means_(size),
      squares_(size),
      epsilon_(epsilon) {}

void Adam::pool(const Communicator& communicator) {
  if (communicator.size() == 1) return;
  for (Buffer<float>& other : std::span(gradients_).subspan(1)) {
    add(other, gradients_[0]);
    std::ranges::fill(other, 0.0F);
  }
  communicator.all_reduce(std::span(gradients_[0]));
}

double Adam::step(Weights& weights, double learning_rate, double max_norm) {
  const std::size_t workers = gradients_.size();
  // Each worker sums one part, into its own gradient, where that part stays in its cache.
  in_parallel(workers, [&](std::size_t worker) {
    const FlushDenormals flush;
    const std::span<float> sum = part(gradients_[worker], worker, workers);
    for (std::size_t other = 0; other < workers; ++other) {
      if (other != worker) add(part(gradients_[other], worker, workers), sum);
    }
    square_sums_[worker] = sum_of_squares(sum);
  });
  const double norm = std::sqrt(std::accumulate(square_sums_.begin(), square_sums_.end(), 0.0));
  if (!std::isfinite(norm)) return norm;

  AdamStep step = next_step(learning_rate);
  if (max_norm > 0 && norm > max_norm) step.gradient_scale = static_cast<float>(max_norm / norm);
  const std::span<float> means = means_.change();
  const std::span<float> squares = squares_.change();
  const std::span<float> values = weights.change();
  in_parallel(workers, [&](std::size_t worker) {
    const FlushDenormals flush;
    adam_update(step, part(gradients_[worker], worker, workers), part(means, worker, workers),
                part(squares, worker, workers), part(values, worker, workers));
  });
  return norm;
}

AdamStep Adam::next_step(double learning_rate) {
  const auto count = static_cast<double>(++steps_);
  return {.gradient_scale = 1,
          .beta1 = kBeta1,
          .beta2 = kBeta2,
          .rate = static_cast<float>(learning_rate / (1 - std::pow(kBeta1, count))),
          .square_correction = static_cast<float>(1 / (1 - std::pow(kBeta2, count))),
          .epsilon = epsilon_};
}

void Adam::forget(const Slot& weights) {
  for (MirroredArray* averages : {&means_, &squares_})
    std::ranges::fill(weights.values(averages->change()), 0.0F);
}

void Adam::save(TensorFile& file) const {
  file.append("adam.means", means_.values());
  file.append("adam.squares", squares_.values());
  file.append("adam.steps", std::span(&steps_, 1));
}

void Adam::restore(const TensorFile& file) {
  file.read("adam.means", means_.change());
  file.read("adam.squares", squares_.change());
  file.read("adam.steps", std::span(&steps_, 1));
}

}  // namespace peephole::nn
