#include "peephole/tasks/pomdp/model_task.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "peephole/env/vector_env.h"
#include "peephole/tasks/pomdp/parser.h"
#include "peephole/tasks/pomdp/words.h"

namespace peephole::pomdp {
namespace {

constexpr double kLongestEpisode = 1e6;

/// A model, with what playing it needs to know beforehand.
struct Playable {
  explicit Playable(Model given) : model(std::move(given)), ends(model.states.size(), true) {
    for (std::uint32_t action = 0; action < model.actions.size(); ++action) {
      for (std::uint32_t state = 0; state < model.states.size(); ++state) {
        const Probabilities& sight = model.sights(action, state);
        const Probabilities& usual = model.sights(0, state);
        opens_blank = opens_blank || (&sight != &usual && sight != usual);
        ends[state] = ends[state] && idles(action, state);
      }
    }
  }

  /// Whether the action stays in the state, and pays nothing whatever is seen.
  [[nodiscard]] bool idles(std::uint32_t action, std::uint32_t state) const {
    const std::vector<std::uint32_t>& next = model.transitions(action, state).outcomes;
    if (next.size() != 1 || next[0] != state) return false;
    if (!model.rewards.depend_on_the_observation())
      return model.expected_reward(action, state) == 0;
    return std::ranges::all_of(model.sights(action, state).outcomes, [&](std::uint32_t sight) {
      return model.rewards({action, state, state, sight}) == 0;
    });
  }
  [[nodiscard]] std::size_t sights() const {
    return model.observations.size() + (opens_blank ? 1 : 0);
  }

  Model model;
  /// Whether observations depend on the action, so that there is none of the start state.
  bool opens_blank = false;
  /// The states after which nothing more can be earned or lost.
  std::vector<bool> ends;
};

class Play {
 public:
  Play(std::shared_ptr<const Playable> playable, const Settings& settings)
      : playable_(std::move(playable)),
        horizon_(settings.size("task.horizon")),
        reveal_(settings.flag("task.reveal")) {}

  [[nodiscard]] Spaces spaces() const {
    const auto sights = static_cast<std::int64_t>(playable_->sights());
    return {{reveal_ ? Part::multi_discrete({sights, std::ssize(model().states)})
                     : Part::discrete(sights)},
            Part::discrete(std::ssize(model().actions))};
  }

  void reset(Random& random) {
    state_ = model().start.draw(random);
    sight_ = playable_->opens_blank ? model().observations.size()
                                    : model().sights(0, state_).draw(random);
    steps_ = 0;
  }

  Outcome step(std::span<const float> chosen, Random& random) {
    const auto action = static_cast<std::uint32_t>(chosen[0]);
    const auto before = static_cast<std::uint32_t>(state_);
    const std::uint32_t next = model().transitions(action, before).draw(random);
    const std::uint32_t sight = model().sights(action, next).draw(random);
    state_ = next;
    sight_ = sight;
    return {.reward = static_cast<float>(model().rewards({action, before, next, sight})),
            .terminated = playable_->ends[next],
            .truncated = ++steps_ == horizon_};
  }

  void observe(std::span<float> observation) const {
    observation[0] = static_cast<float>(sight_);
    if (reveal_) observation[1] = static_cast<float>(state_);
  }

  void list_state(StateWords& words) {
    words.whole(state_, 0, model().states.size() - 1);
    words.whole(sight_, 0, playable_->sights() - 1);
    words.whole(steps_, 0, horizon_ - 1);
  }

 private:
  [[nodiscard]] const Model& model() const { return playable_->model; }

  std::shared_ptr<const Playable> playable_;
  std::size_t horizon_;
  bool reveal_;
  std::size_t state_ = 0;
  std::size_t sight_ = 0;
  std::size_t steps_ = 0;
};

std::int64_t default_horizon(double discount) {
  if (discount == 1) return 100;
  return static_cast<std::int64_t>(
      std::clamp(std::ceil(std::log(0.001) / std::log(discount)), 1.0, kLongestEpisode));
}

}  // namespace

bool names_a_model(std::string_view task) {
  const Word ending{task.substr(std::min(task.rfind('.'), task.size()))};
  return ending.is(".pomdp") || ending.is(".mdp");
}

Task model_task(Model model, std::string id) {
  const auto playable = std::make_shared<const Playable>(std::move(model));
  const Model& held = playable->model;
  std::vector<std::string> sights = held.observations;
  if (playable->opens_blank) sights.emplace_back("(none yet)");
  // Learning needs a discount below 1, and episodes at a discount of 1 are short by default.
  const double gamma = held.discount == 1 ? 0.99 : std::min(held.discount, 0.999);
  return {
      .id = std::move(id),
      .summary = fmt::format("A model of {} states, {} actions and {} observations, at a "
                             "discount of {}",
                             held.states.size(), held.actions.size(), held.observations.size(),
                             held.discount),
      .parameters = {{"task.horizon", default_horizon(held.discount),
                      "Steps until an episode is cut off", 1, kLongestEpisode},
                     reveal_setting("the state")},
      .threaded = true,
      .preset = "pomdp",
      .defaults = {{"ppo.gamma", gamma}, {"refine.gamma", gamma}, {"refine.start", "observation"}},
      .features = [playable, sights](const Settings& /*settings*/) -> std::vector<Feature> {
        return {Feature::named("observation", sights),
                Feature::named("state", playable->model.states)};
      },
      .actions = held.actions,
      .make =
          [playable](const Settings& settings, std::size_t num_envs) {
            return make_vector_env(Play(playable, settings), num_envs, playable->model.discount);
          }};
}

Task model_task(const std::filesystem::path& path) {
  return model_task(read(path), std::filesystem::absolute(path).lexically_normal().string());
}

}  // namespace peephole::pomdp
