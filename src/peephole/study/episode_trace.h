#pragma once

#include <cstddef>
#include <vector>

#include "peephole/env/picture.h"
#include "peephole/study/subject.h"

namespace peephole::study {

/// One step of an episode. A picture that the task or the policy does not have is empty.
struct TraceStep {
  Picture scene;
  /// The image that the agent was given.
  Picture frame;
  /// For each head, its weights over that frame.
  std::vector<Picture> heads;
  /// For each head, its largest weight.
  std::vector<float> peaks;
  std::vector<float> action;
  float value = 0;
  /// Before this step.
  double earned = 0;
};

/// The start of one episode, up to `most` steps.
[[nodiscard]] std::vector<TraceStep> trace_episode(const Subject& subject, std::size_t most);

/// `frame` in grey, with each pixel tinted by the weight of the map's position whose receptive
/// field has its centre nearest. The scale is the same in every frame, so even attention is faint.
[[nodiscard]] Picture with_attention(Picture frame, std::span<const float> weights,
                                     const nn::Convolutions::Shape& cnn);

}  // namespace peephole::study
