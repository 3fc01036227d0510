#include "peephole/nn/kernels/scoring.h"

#include <numeric>

#include "peephole/nn/kernels/elementwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "peephole/nn/kernels/scoring.cpp"
#include <hwy/foreach_target.h>

#include "peephole/nn/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace peephole::nn::HWY_NAMESPACE {
namespace {

/// sum += factor * values
HWY_INLINE void add_scaled(float factor, std::span<const float> values, std::span<float> sum) {
  for_lanes(sum.size(), [=](auto d, std::size_t i) HWY_ATTR {
    hn::StoreU(hn::MulAdd(hn::Set(d, factor), hn::LoadU(d, &values[i]), hn::LoadU(d, &sum[i])), d,
               &sum[i]);
  });
}

/// Leaves tanh(key + query) in the scratch space.
HWY_INLINE void squash(const Glance& glance, std::uint32_t number) {
  const float* key = glance.keys[number].data();
  const float* query = glance.query.data();
  float* squashed = glance.scratch.data();
  for_lanes(glance.query.size(), [=](auto d, std::size_t i) HWY_ATTR {
    hn::StoreU(fast_tanh(d, hn::Add(hn::LoadU(d, key + i), hn::LoadU(d, query + i))), d,
               squashed + i);
  });
}

void attend(const Glance& glance, Matrix<float> weights, Matrix<float> sums) {
  for (std::size_t position = 0; position < glance.numbers.size(); ++position) {
    squash(glance, glance.numbers[position]);
    for (std::size_t head = 0; head < weights.rows(); ++head) {
      weights[head][position] = dot(glance.heads[head], glance.scratch);
    }
  }
  for (std::size_t head = 0; head < weights.rows(); ++head) {
    const std::span<float> own = weights[head];
    const float largest = *std::max_element(own.begin(), own.end());
    for (float& score : own) score -= largest;
    nn::exponentiate(own, own);
    const float scale = 1 / std::accumulate(own.begin(), own.end(), 0.0F);
    std::fill(sums[head].begin(), sums[head].end(), 0.0F);
    for (std::size_t position = 0; position < own.size(); ++position) {
      own[position] *= scale;
      add_scaled(own[position], glance.vectors[glance.numbers[position]], sums[head]);
    }
  }
}

/// Leaves the gradient of the scores in place of that of the weights.
void back_through_sums(const Glance& glance, Matrix<const float> weights,
                       const GlanceGradients& gradients) {
  for (std::size_t head = 0; head < weights.rows(); ++head) {
    const std::span<float> slopes = gradients.weights[head];
    for (std::size_t position = 0; position < slopes.size(); ++position) {
      const std::uint32_t number = glance.numbers[position];
      slopes[position] += dot(gradients.sums[head], glance.vectors[number]);
      add_scaled(weights[head][position], gradients.sums[head], gradients.vectors[number]);
    }
    const float mean = dot(weights[head], slopes);
    for (std::size_t position = 0; position < slopes.size(); ++position) {
      slopes[position] = weights[head][position] * (slopes[position] - mean);
    }
  }
}

void attend_backward(const Glance& glance, Matrix<const float> weights,
                     const GlanceGradients& gradients) {
  back_through_sums(glance, weights, gradients);
  const float* squashed = glance.scratch.data();
  float* to_query = gradients.query.data();
  for (std::size_t position = 0; position < glance.numbers.size(); ++position) {
    // Computed again, which is quicker than fetching it from memory.
    squash(glance, glance.numbers[position]);
    float* to_key = gradients.keys[glance.numbers[position]].data();
    for (std::size_t head = 0; head < weights.rows(); ++head) {
      const float slope = gradients.weights[head][position];
      const float* scorer = glance.heads[head].data();
      float* to_scorer = gradients.heads[head].data();
      for_lanes(glance.query.size(), [=](auto d, std::size_t i) HWY_ATTR {
        const auto y = hn::LoadU(d, squashed + i);
        const auto inner =
            hn::Mul(hn::Mul(hn::Set(d, slope), hn::LoadU(d, scorer + i)), tanh_slope(d, y));
        add_to(d, hn::Mul(hn::Set(d, slope), y), to_scorer + i);
        add_to(d, inner, to_key + i);
        add_to(d, inner, to_query + i);
      });
    }
  }
}

void take_moments(const Glance& glance, Matrix<const float> coordinates,
                  Matrix<const float> weights, Matrix<float> moments) {
  const std::size_t channels = glance.vectors.columns();
  for (std::size_t head = 0; head < weights.rows(); ++head) {
    std::fill(moments[head].begin(), moments[head].end(), 0.0F);
    for (std::size_t position = 0; position < glance.numbers.size(); ++position) {
      for (std::size_t axis = 0; axis < coordinates.rows(); ++axis) {
        add_scaled(weights[head][position] * coordinates[axis][position],
                   glance.vectors[glance.numbers[position]],
                   moments[head].subspan(axis * channels, channels));
      }
    }
  }
}

void moments_backward(const Glance& glance, Matrix<const float> coordinates,
                      Matrix<const float> weights, Matrix<const float> moment_gradient,
                      Matrix<float> weight_gradient, Matrix<float> vector_gradient) {
  const std::size_t channels = glance.vectors.columns();
  for (std::size_t head = 0; head < weights.rows(); ++head) {
    for (std::size_t axis = 0; axis < coordinates.rows(); ++axis) {
      const std::span<const float> slopes =
          moment_gradient[head].subspan(axis * channels, channels);
      for (std::size_t position = 0; position < glance.numbers.size(); ++position) {
        const std::uint32_t number = glance.numbers[position];
        const float place = coordinates[axis][position];
        weight_gradient[head][position] += place * dot(slopes, glance.vectors[number]);
        add_scaled(weights[head][position] * place, slopes, vector_gradient[number]);
      }
    }
  }
}

}  // namespace
}  // namespace peephole::nn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace peephole::nn {

HWY_EXPORT(attend);
HWY_EXPORT(attend_backward);
HWY_EXPORT(take_moments);
HWY_EXPORT(moments_backward);

void attend(const Glance& glance, Matrix<float> weights, Matrix<float> sums) {
  HWY_DYNAMIC_DISPATCH(attend)(glance, weights, sums);
}

void attend_backward(const Glance& glance, Matrix<const float> weights,
                     const GlanceGradients& gradients) {
  HWY_DYNAMIC_DISPATCH(attend_backward)(glance, weights, gradients);
}

void take_moments(const Glance& glance, Matrix<const float> coordinates,
                  Matrix<const float> weights, Matrix<float> moments) {
  HWY_DYNAMIC_DISPATCH(take_moments)(glance, coordinates, weights, moments);
}

void moments_backward(const Glance& glance, Matrix<const float> coordinates,
                      Matrix<const float> weights, Matrix<const float> moment_gradient,
                      Matrix<float> weight_gradient, Matrix<float> vector_gradient) {
  HWY_DYNAMIC_DISPATCH(moments_backward)(glance, coordinates, weights, moment_gradient,
                                         weight_gradient, vector_gradient);
}

}  // namespace peephole::nn
#endif
