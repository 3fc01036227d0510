#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "peephole/env/env.h"
#include "peephole/tasks/sumo/image_view.h"
#include "peephole/tasks/sumo/roads.h"

namespace peephole::sumo {

/// The traffic task's rewards, episode ends and observations, on top of Roads.
class TrafficEnv final : public Env {
 public:
  /// Without `image`, it shows the cells.
  explicit TrafficEnv(std::size_t num_envs, std::optional<ImageView> image = {});

  [[nodiscard]] const Spaces& spaces() const override { return spaces_; }
  [[nodiscard]] std::size_t num_envs() const override { return roads_.size(); }
  void reset(std::span<const std::uint64_t> seeds, Batch& batch) override;
  void step(Matrix<const float> actions, Batch& batch) override;
  /// The whole network, 28 pixels a side.
  [[nodiscard]] Picture picture(std::size_t env_id) const override;

  /// The whole state, of which an observation shows a part.
  [[nodiscard]] const Roads& roads() const { return roads_; }

 private:
  void show(std::size_t env_id, std::span<float> observation) const;

  std::optional<ImageView> image_;
  Spaces spaces_;
  Roads roads_;
  std::vector<Approach> wanted_;
};

}  // namespace peephole::sumo
