#include "peephole/refine/live_task.h"

#include <algorithm>
#include <cmath>

#include "peephole/core/error.h"

namespace peephole::refine {
namespace {

constexpr std::size_t kMaxActions = 256;
constexpr std::size_t kMaxFeatures = 64;
constexpr std::size_t kMaxLevels = 100'000;
constexpr std::size_t kMaxStates = 200'000;
constexpr std::size_t kMaxPictures = 1000;
/// Tasks write the largest float, or some such number, for "no bound".
constexpr double kWidestRange = 1e6;
/// Bounds this many times wider than what random play shows say nothing of where the values lie.
constexpr double kLoosestBounds = 1000;

std::vector<float> sorted_column(const Table<float>& sample, std::size_t column) {
  std::vector<float> values(sample.rows());
  for (std::size_t row = 0; row < values.size(); ++row) values[row] = sample[row][column];
  std::ranges::sort(values);
  return values;
}

}  // namespace

LiveTask::LiveTask(const Task& task, const Settings& settings)
    : stepper_(task.make(settings, 1)),
      max_steps_(settings.size("refine.max_steps")),
      features_(task.features ? task.features(settings) : std::vector<Feature>()),
      actions_(task.actions) {
  const Spaces& spaces = stepper_.spaces();
  if (stepper_.num_envs() != 1)
    fail("refine steps one environment, and this task holds {}", stepper_.num_envs());
  if (spaces.action.kind != Part::Kind::kDiscrete || spaces.action.count(0) > kMaxActions) {
    fail("refine needs Discrete actions, at most {} of them, and this task is {}", kMaxActions,
         spaces.describe());
  }
  if (spaces.observation_width() > kMaxFeatures) {
    fail("refine takes each value of the observation as a feature, up to {}, and this task has {}",
         kMaxFeatures, spaces.observation_width());
  }
  if (actions_.empty()) {
    for (const std::string& numeral : numerals(spaces.action.count(0), first_action())) {
      actions_.push_back("action " + numeral);
    }
  }
  if (features_.empty()) name_features(settings.size("refine.bins"), settings.size("seed"));
  if (features_.size() != spaces.observation_width() || actions_.size() != spaces.action.count(0)) {
    fail("the task names {} features and {} actions, but is {}", features_.size(), actions_.size(),
         spaces.describe());
  }
  levels_.resize(features_.size());
}

std::int64_t LiveTask::first_action() const {
  return static_cast<std::int64_t>(stepper_.spaces().action.low[0]);
}

void LiveTask::name_features(std::size_t bins, std::uint64_t seed) {
  Table<float> sample;
  for (const Part& part : stepper_.spaces().observation) {
    for (std::size_t element = 0; element < part.width(); ++element) {
      std::string name = value_name(part, element);
      const double low = part.low[element];
      const double high = part.high[element];
      if (part.is_categorical() || part.kind == Part::Kind::kMultiBinary) {
        const std::size_t count = part.count(element);
        if (count > kMaxLevels)
          fail("{} has {} values, and the limit is {}", name, count, kMaxLevels);
        const auto first = static_cast<std::int64_t>(low);
        features_.push_back(Feature::named(std::move(name), numerals(count, first), first));
      } else {
        if (sample.rows() == 0) sample = random_play(Random(seed, 1));
        const std::vector<float> seen = sorted_column(sample, features_.size());
        const double spread = double{seen.back()} - seen.front();
        const bool telling =
            high - low <= kWidestRange && (spread == 0 || high - low <= kLoosestBounds * spread);
        features_.push_back(telling ? Feature::real(std::move(name), low, high, bins)
                                    : Feature::real(std::move(name), quantile_edges(seen, bins)));
      }
    }
  }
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
