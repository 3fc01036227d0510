#include "peephole/refine/live_task.h"

#include <algorithm>
#include <cmath>

#include "peephole/core/error.h"
#include "peephole/refine/task_features.h"

namespace peephole::refine {
namespace {

constexpr std::size_t kMaxFeatures = 64;
constexpr std::size_t kMaxStates = 200'000;
constexpr std::size_t kMaxPictures = 1000;

}  // namespace

LiveTask::LiveTask(const Task& task, const Settings& settings)
    : stepper_(task.make(settings, 1)),
      max_steps_(settings.size("refine.max_steps")),
      features_(task.features ? task.features(settings) : std::vector<Feature>()) {
  require_refinable(stepper_.env(), kMaxFeatures);
  const Spaces& spaces = stepper_.spaces();
  actions_ = action_names(task, settings, spaces);
  if (features_.empty()) {
    Table<float> sample;
    features_ = features_of(spaces, settings.size("refine.bins"), [&]() -> Matrix<const float> {
      if (sample.rows() == 0) sample = random_play(Random(settings.size("seed"), 1));
      return sample;
    });
  }
  if (features_.size() != spaces.observation_width())
    fail("the task names {} features, but is {}", features_.size(), spaces.describe());
  rename(features_, settings);
  levels_.resize(features_.size());
}

std::int64_t LiveTask::first_action() const {
  return static_cast<std::int64_t>(stepper_.spaces().action.low[0]);
}

Table<float> LiveTask::random_play(Random random) {
  Table<float> sample(2000, stepper_.spaces().observation_width());
  for (std::size_t row = 0; row < sample.rows(); ++row) {
    if (row == 0 || over()) reset(random);
    std::ranges::copy(stepper_.reached(0), sample[row].begin());
    step(static_cast<std::uint32_t>(random.below(actions_.size())), random);
  }
  return sample;
}

void LiveTask::reset(Random& random) {
  const std::uint64_t seed = random.next();
  stepper_.reset({&seed, 1});
}

void LiveTask::step(std::uint32_t action, Random& random) {
  while (stepper_.batch().masks.columns() > 0 && stepper_.batch().masks[0][action] == 0) {
    action = static_cast<std::uint32_t>(random.below(actions_.size()));
  }
  const auto value = static_cast<float>(first_action() + action);
  stepper_.step({std::span(&value, 1), 1, 1});
}

bool LiveTask::over() const {
  return stepper_.batch().ended(0) || stepper_.episode_length(0) == max_steps_;
}

std::uint32_t LiveTask::number(std::span<const float> observation) {
  for (std::size_t feature = 0; feature < levels_.size(); ++feature) {
    levels_[feature] = features_[feature].level(observation[feature]);
  }
  const auto [found, fresh] = numbers_.try_emplace(levels_, states_.size());
  if (fresh) states_.push_back(levels_);
  if (states_.size() > kMaxStates) {
    fail("the task has shown more than the limit of {} states. Lower refine.bins.", kMaxStates);
  }
  return found->second;
}

Picture LiveTask::picture(std::uint32_t state) const {
  const auto found = pictures_.find(state);
  return found == pictures_.end() ? Picture{} : found->second;
}

double LiveTask::play(const Choose& choose, Log& log, Random& random) {
  reset(random);
  const Batch& batch = stepper_.batch();
  std::uint32_t state = number(stepper_.reached(0));
  double total = 0;
  double weight = 1;
  do {
    if (state < kMaxPictures && !pictures_.contains(state))
      pictures_[state] = stepper_.env().picture(0);
    const std::uint32_t action = choose(state);
    step(action, random);
    log.add(state, action, batch.rewards[0]);
    total += weight * batch.rewards[0];
    weight *= stepper_.env().discount();
    // Nothing is decided in a terminal state, so it is not numbered.
    if (batch.terminated[0] != 0) break;
    state = number(stepper_.reached(0));
  } while (!over());
  log.end(state, batch.terminated[0] != 0);
  return total;
}

}  // namespace peephole::refine
