#include "peephole/tasks/tmaze.h"

#include "peephole/env/vector_env.h"

namespace peephole {
namespace {

constexpr std::size_t kCue = 0;
constexpr std::size_t kJunction = 1;
/// Only with `task.xor`. Otherwise the noise starts here.
constexpr std::size_t kProbe = 2;

float sign(bool positive) { return positive ? 1 : -1; }

class TMaze {
 public:
  explicit TMaze(const Settings& settings)
      : length_(settings.size("task.length")),
        noise_inputs_(settings.size("task.noise")),
        xor_(settings.flag("task.xor")),
        reveal_(settings.flag("task.reveal")) {}

  [[nodiscard]] Spaces spaces() const {
    std::vector<float> low(first_noise() + noise_inputs_ + (reveal_ ? 1 : 0), -1);
    low[kJunction] = 0;
    return {{Part::box(low, std::vector<float>(low.size(), 1))}, Part::discrete(2)};
  }

  void reset(Random& random) {
    position_ = 0;
    cue_positive_ = random.chance(0.5);
    probe_positive_ = xor_ && random.chance(0.5);
    noise_seed_ = random.next();
  }

  Outcome step(std::span<const float> action, Random& random) {
    noise_seed_ = random.next();
    if (position_++ < length_) return {};
    return {.reward = sign((action[0] == 1) == goal_is_up()), .terminated = true};
  }

  void observe(std::span<float> observation) const {
    observation[kCue] = position_ == 0 ? sign(cue_positive_) : 0;
    observation[kJunction] = position_ == length_ ? 1 : 0;
    if (xor_) observation[kProbe] = position_ == length_ ? sign(probe_positive_) : 0;
    if (reveal_) observation.back() = sign(cue_positive_);
    Random noise(noise_seed_);
    std::uint64_t bits = 0;
    for (std::size_t input = 0; input < noise_inputs_; ++input) {
      bits = input % 64 == 0 ? noise.next() : bits >> 1U;
      observation[first_noise() + input] = sign((bits & 1U) != 0);
    }
  }

  /// The corridor, scaled to one width, with the arm that pays in green. Action 1 goes up.
  [[nodiscard]] Picture render() const {
    constexpr std::size_t kAgentSide = 16;
    constexpr std::size_t kCorridor = 208;
    Picture picture = Picture::filled(3 * kAgentSide, kCorridor + kAgentSide, {90, 90, 90});
    picture.paint({kAgentSide, 0, kAgentSide, kCorridor}, {240, 245, 250});
    picture.paint({0, kCorridor, 3 * kAgentSide, kAgentSide}, {240, 245, 250});
    picture.paint({goal_is_up() ? 0 : 2 * kAgentSide, kCorridor, kAgentSide, kAgentSide},
                  {60, 170, 90});
    picture.paint({kAgentSide, kCorridor * position_ / std::max<std::size_t>(length_, 1),
                   kAgentSide, kAgentSide},
                  {40, 90, 200});
    return picture;
  }

  void list_state(StateWords& state) {
    state.whole(position_, 0, length_);
    state.whole(cue_positive_, false, true);
    state.bits(noise_seed_);
    if (xor_) state.whole(probe_positive_, false, true);
  }

 private:
  [[nodiscard]] std::size_t first_noise() const { return xor_ ? kProbe + 1 : kProbe; }
  [[nodiscard]] bool goal_is_up() const { return cue_positive_ != probe_positive_; }

  std::size_t length_;
  std::size_t noise_inputs_;
  bool xor_;
  bool reveal_;
  /// 0 at the cue, `length_` at the junction.
  std::size_t position_ = 0;
  bool cue_positive_ = false;
  bool probe_positive_ = false;
  /// Gives this step's noise, so that the state is one word however wide the observation is.
  std::uint64_t noise_seed_ = 0;
};

std::vector<Feature> tmaze_features(const Settings& settings) {
  std::vector<Feature> features{Feature::whole("cue", 3, -1), Feature::whole("junction", 2)};
  const bool probed = settings.flag("task.xor");
  if (probed) features.push_back(Feature::whole("probe", 3, -1));
  for (std::size_t input = 0; input < settings.size("task.noise"); ++input) {
    features.push_back(Feature::real(fmt::format("noise_{}", input), {0}));
  }
  features.push_back(Feature::real(probed ? "first_cue" : "goal", {0}));
  return features;
}

}  // namespace

Task tmaze_task() {
  return {.id = "tmaze",
          .summary = "Remember a cue along a corridor, and turn that way at its end",
          .parameters = {{.key = "task.length",
                          .initial = std::int64_t{10},
                          .help = "Steps from the cue to the junction; an episode has one more",
                          .low = 1,
                          .high = 100'000},
                         {.key = "task.noise",
                          .initial = std::int64_t{0},
                          .help = "Irrelevant inputs, each -1 or +1 at random at every step",
                          .low = 0,
                          .high = 10'000},
                         Setting{"task.xor", false,
                                 "Whether the turn is the cue XOR a probe at the junction"}
                             .formerly(false),
                         reveal_setting("the goal, which the cue showed")},
          .threaded = true,
          .features = tmaze_features,
          .make = [](const Settings& settings, std::size_t num_envs) {
            return make_vector_env(TMaze(settings), num_envs);
          }};
}

}  // namespace peephole
