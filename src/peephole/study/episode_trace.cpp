#include "peephole/study/episode_trace.h"

#include <algorithm>
#include <cmath>

#include "peephole/ppo/env_runner.h"

namespace peephole::study {
namespace {

/// Three planes are taken for colours. Of any other number, the last is shown.
Picture frame_of(std::span<const std::uint8_t> pixels, const Part::Geometry& shape) {
  const std::size_t area = shape.height * shape.width;
  const std::size_t planes = shape.planes == 3 ? 3 : 1;
  Picture picture = Picture::filled(shape.height, shape.width, {});
  pixels = pixels.last(planes * area);
  for (std::size_t pixel = 0; pixel < area; ++pixel) {
    for (std::size_t colour = 0; colour < 3; ++colour)
      picture.pixels[pixel][colour] = pixels[(colour % planes * area) + pixel];
  }
  return picture;
}

}  // namespace

Picture with_attention(Picture frame, std::span<const float> weights,
                       const nn::Convolutions::Shape& cnn) {
  constexpr std::array<double, 3> kTint{255, 90, 0};
  std::size_t field = 1;
  std::size_t jump = 1;
  for (std::size_t layer = 0; layer < cnn.kernels.size(); ++layer) {
    field += (cnn.kernels[layer] - 1) * jump;
    jump *= cnn.strides[layer];
  }
  const auto positions = [&](std::size_t side) { return ((side - field) / jump) + 1; };
  const auto nearest_position = [&](std::size_t pixel, std::size_t side) {
    const std::size_t past = (2 * pixel) + 1 + jump;
    return std::min(past < field ? 0 : (past - field) / (2 * jump), positions(side) - 1);
  };
  for (std::size_t pixel = 0; pixel < frame.pixels.size(); ++pixel) {
    const float weight =
        weights[(nearest_position(pixel / frame.width, frame.height) * positions(frame.width)) +
                nearest_position(pixel % frame.width, frame.width)];
    const double grey = Picture::grey(frame.pixels[pixel]);
    for (std::size_t colour = 0; colour < 3; ++colour) {
      frame.pixels[pixel][colour] =
          static_cast<std::uint8_t>(std::lerp(grey, kTint[colour], 0.7 * std::sqrt(weight)));
    }
  }
  return frame;
}

std::vector<TraceStep> trace_episode(const Subject& subject, std::size_t most) {
  const NetworkConfig& config = subject.policy.config();
  const Part::Geometry shape = subject.policy.spaces().frame();
  const auto cnn = cnn_shape(subject.policy.spaces(), config);
  std::vector<TraceStep> trace;
  EvaluationOptions options = subject.episodes(1, 11);
  options.watch = [&](const EnvRunner& runner, const Actor::Decision& decision,
                      std::span<const std::size_t> env_ids) {
    if (env_ids.empty() || trace.size() == most) return;
    const std::size_t env_id = env_ids[0];
    TraceStep traced{
        .scene = runner.env().picture(env_id),
        .frame = shape.planes > 0 ? frame_of(decision.pixels[env_id], shape) : Picture{},
        .action = {decision.actions[env_id].begin(), decision.actions[env_id].end()},
        .value = decision.values[env_id],
        .earned = trace.empty() ? 0 : runner.episode_return(env_id)};
    const std::size_t heads = decision.insides.attention.empty()
                                  ? 0
                                  : config.spec.selector.value().parameters.size("heads");
    for (std::size_t head = 0; head < heads; ++head) {
      const std::size_t positions = decision.insides.attention.columns() / heads;
      const auto weights = decision.insides.attention[env_id].subspan(head * positions, positions);
      traced.heads.push_back(with_attention(traced.frame, weights, cnn.value()));
      traced.peaks.push_back(std::ranges::max(weights));
    }
    trace.push_back(std::move(traced));
  };
  subject.play(options);
  return trace;
}

}  // namespace peephole::study
