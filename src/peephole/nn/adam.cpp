#include "peephole/nn/adam.h"

#include <cmath>
#include <numeric>

#include "peephole/core/threads.h"
#include "peephole/nn/kernels/denormals.h"
#include "peephole/nn/kernels/descent.h"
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

  const auto count = static_cast<double>(++steps_);
  const AdamStep step{
      .gradient_scale = max_norm > 0 && norm > max_norm ? static_cast<float>(max_norm / norm) : 1,
      .beta1 = kBeta1,
      .beta2 = kBeta2,
      .rate = static_cast<float>(learning_rate / (1 - std::pow(kBeta1, count))),
      .square_correction = static_cast<float>(1 / (1 - std::pow(kBeta2, count))),
      .epsilon = epsilon_};
  const std::span<float> values = weights.change();
  in_parallel(workers, [&](std::size_t worker) {
    const FlushDenormals flush;
    adam_update(step, part(gradients_[worker], worker, workers), part(means_, worker, workers),
                part(squares_, worker, workers), part(values, worker, workers));
  });
  return norm;
}

void Adam::forget(const Slot& weights) {
  for (Buffer<float>* averages : {&means_, &squares_})
    std::ranges::fill(weights.values(std::span(*averages)), 0.0F);
}

void Adam::save(TensorFile& file) const {
  file.append("adam.means", std::span(means_));
  file.append("adam.squares", std::span(squares_));
  file.append("adam.steps", std::span(&steps_, 1));
}

void Adam::restore(const TensorFile& file) {
  file.read("adam.means", std::span(means_));
  file.read("adam.squares", std::span(squares_));
  file.read("adam.steps", std::span(&steps_, 1));
}

}  // namespace peephole::nn
