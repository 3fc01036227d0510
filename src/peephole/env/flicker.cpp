#include "peephole/env/flicker.h"

#include "peephole/core/error.h"
#include "peephole/core/random.h"

namespace peephole {
namespace {

class Flickering final : public Env {
 public:
  Flickering(std::unique_ptr<Env> inner, double chance)
      : inner_(std::move(inner)),
        spaces_(inner_->spaces()),
        chance_(chance),
        randoms_(inner_->copies()) {
    for (Part& part : spaces_.observation) {
      for (std::size_t i = 0; i < part.width(); ++i) {
        blank_.push_back(part.is_categorical() ? ++part.high[i] : 0);
        part.low[i] = std::min(part.low[i], blank_.back());
        part.high[i] = std::max(part.high[i], blank_.back());
      }
    }
  }

  [[nodiscard]] const Spaces& spaces() const override { return spaces_; }
  [[nodiscard]] std::size_t copies() const override { return inner_->copies(); }
  [[nodiscard]] bool resets_on_next_step() const override { return inner_->resets_on_next_step(); }
  [[nodiscard]] double discount() const override { return inner_->discount(); }

  [[nodiscard]] Picture picture(std::size_t copy) const override { return inner_->picture(copy); }
  [[nodiscard]] Statistics statistics(std::size_t copy) const override {
    return inner_->statistics(copy);
  }

  void reset(std::span<const std::uint64_t> seeds, Batch& batch) override {
    inner_->reset(seeds, batch);
    for (std::size_t copy = 0; copy < copies(); ++copy) {
      randoms_[copy] = Random(seeds[copy], 1);  // apart from the task's own numbers
      flicker(copy, batch.observations[copy]);
    }
  }

  void step(Matrix<const float> actions, Batch& batch) override {
    inner_->step(actions, batch);
    for (std::size_t copy = 0; copy < copies(); ++copy) {
      if (batch.ended(copy)) flicker(copy, batch.final_observations[copy]);
      if (batch.ended(copy) && resets_on_next_step()) {
        std::ranges::copy(batch.final_observations[copy], batch.observations[copy].begin());
      } else {
        flicker(copy, batch.observations[copy]);
      }
    }
  }

  [[nodiscard]] std::vector<std::uint64_t> save(std::size_t copy) const override {
    std::vector<std::uint64_t> words = inner_->save(copy);
    Random random = randoms_[copy];
    if (!words.empty()) words.insert(words.end(), random.state().begin(), random.state().end());
    return words;
  }

  void restore(std::size_t copy, std::span<const std::uint64_t> state) override {
    Random::State& own = randoms_.at(copy).state();
    if (state.size() < own.size()) fail("the saved state of a flickering task is too short");
    inner_->restore(copy, state.first(state.size() - own.size()));
    std::ranges::copy(state.last(own.size()), own.begin());
  }

 private:
  void flicker(std::size_t copy, std::span<float> observation) {
    if (randoms_[copy].chance(chance_)) std::ranges::copy(blank_, observation.begin());
  }

  std::unique_ptr<Env> inner_;
  Spaces spaces_;
  double chance_;
  std::vector<float> blank_;
  Buffer<Random> randoms_;
};

}  // namespace

Setting flicker_setting() {
  return {"task.flicker", 0.0, "The chance that an observation is blank, before any stacking.", 0,
          1};
}

std::unique_ptr<Env> flickering(std::unique_ptr<Env> env, double chance) {
  if (chance == 0) return env;
  return std::make_unique<Flickering>(std::move(env), chance);
}

Task with_flicker(Task task) {
  task.make = [make = std::move(task.make)](const Settings& settings, std::size_t copies) {
    return flickering(make(settings, copies), settings.real("task.flicker"));
  };
  return task;
}

}  // namespace peephole
