#include "peephole/policy/encoder.h"

#include <cmath>

#include "peephole/core/error.h"
#include "peephole/nn/kernels/elementwise.h"

namespace peephole {
namespace {

bool is_one_hot(const Part& part) {
  return part.kind == Part::Kind::kDiscrete || part.kind == Part::Kind::kMultiDiscrete;
}

std::size_t feature_count(const Part& part, std::size_t element) {
  return is_one_hot(part) ? part.count(element) : 1;
}

std::size_t feature_count(const Part& part) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < part.width(); ++i) count += feature_count(part, i);
  return count;
}

void write_one_hot(const Part& part, std::span<const float> values, std::span<float> features) {
  std::ranges::fill(features, 0.0F);
  for (std::size_t i = 0; i < part.width(); ++i) {
    features[static_cast<std::size_t>(values[i] - part.low[i])] = 1;
    features = features.subspan(part.count(i));
  }
}

/// Keeps small values as they are and large ones within a few units, with no statistics to learn.
float compress(float value) { return std::copysign(std::log1p(std::abs(value)), value); }

void write_action(const Part& part, std::span<const float> action, std::span<float> features) {
  if (is_one_hot(part)) {
    write_one_hot(part, action, features);
    return;
  }
  for (std::size_t i = 0; i < part.width(); ++i) {
    const float range = part.high[i] - part.low[i];
    features[i] =
        std::isnormal(range) ? ((action[i] - part.low[i]) / range * 2) - 1 : compress(action[i]);
  }
}

}  // namespace

Encoder::Encoder(Spaces spaces, const NetworkConfig& config)
    : spaces_(std::move(spaces)),
      normalize_(config.normalize),
      reward_(config.remember_reward),
      action_width_(config.remember_action ? feature_count(spaces_.action) : 0) {
  for (const Part& part : spaces_.observation) width_ += feature_count(part);
}

void Encoder::encode(const Normalizer& normalizer, Matrix<const float> observations,
                     Matrix<float> features) const {
  std::size_t first_value = 0;
  std::size_t first_feature = 0;
  for (const Part& part : spaces_.observation) {
    const Matrix<const float> from = observations.slice_columns(first_value, part.width());
    const Matrix<float> to = features.slice_columns(first_feature, feature_count(part));
    if (is_one_hot(part)) {
      for (std::size_t row = 0; row < from.rows(); ++row) write_one_hot(part, from[row], to[row]);
    } else if (part.kind == Part::Kind::kBox && normalize_) {
      nn::standardize(from, normalizer.means().subspan(first_value),
                      normalizer.scales().subspan(first_value), Normalizer::kLimit, to);
    } else {
      copy_rows(from, to);
    }
    first_value += from.columns();
    first_feature += to.columns();
  }
}

std::vector<std::size_t> Encoder::features_of(std::span<const std::size_t> values) const {
  const std::size_t size = spaces_.observation_width();
  std::vector<bool> chosen(size);
  for (const std::size_t value : values) {
    if (value >= size) {
      fail("--remember {} is outside the observation, which has {} values (0 to {}).", value, size,
           size - 1);
    }
    chosen[value] = true;
  }
  std::vector<std::size_t> features;
  std::size_t value = 0;
  std::size_t feature = 0;
  for (const Part& part : spaces_.observation) {
    for (std::size_t i = 0; i < part.width(); ++i, ++value) {
      const std::size_t count = feature_count(part, i);
      for (std::size_t k = 0; chosen[value] && k < count; ++k) features.push_back(feature + k);
      feature += count;
    }
  }
  return features;
}

void Encoder::encode_feedback(const Inputs& inputs, Matrix<float> features) const {
  if (features.empty()) return;
  for (std::size_t row = 0; row < features.rows(); ++row) {
    if (inputs.starts[row] != 0) {
      std::ranges::fill(features[row], 0.0F);
      continue;
    }
    if (action_width_ > 0) {
      write_action(spaces_.action, inputs.previous_actions[row],
                   features[row].first(action_width_));
    }
    if (reward_) features[row].back() = compress(inputs.previous_rewards[row]);
  }
}

}  // namespace peephole
