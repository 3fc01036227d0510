#include "peephole/study/ablation.h"

#include <algorithm>
#include <numeric>

#include "peephole/core/error.h"
#include "peephole/core/threads.h"
#include "peephole/env/wrappers.h"
#include "peephole/ppo/env_runner.h"
#include "peephole/ppo/moments.h"

namespace peephole::study {
namespace {

constexpr std::size_t kMaxGroups = 128;
constexpr std::size_t kMaxOpened = 8;

class Ablator {
 public:
  Ablator(const Subject& subject, const Counter& on_measured)
      : subject_(subject),
        on_measured_(on_measured),
        config_(subject.policy.config()),
        encoder_(layout_, subject.policy.spaces(), config_),
        means_(encoder_.width()),
        options_(subject.episodes(subject.settings.size("eval.episodes"), 10)),
        names_(observation_names(subject.task, subject.settings, subject.policy.spaces())) {}

  Ablation run() && {
    play_as_usual();
    std::vector<std::size_t> read(names_.size());
    std::iota(read.begin(), read.end(), 0);
    if (const auto& selector = config_.spec.selector; selector && selector->type == "manual") {
      const std::vector<std::size_t> listed = selector->parameters.sizes("inputs");
      std::erase_if(read,
                    [&](std::size_t input) { return std::ranges::count(listed, input) == 0; });
    }
    const std::size_t size = std::max<std::size_t>((read.size() + kMaxGroups - 1) / kMaxGroups, 1);
    tries_ = 3 + ((read.size() + size - 1) / size) + (size > 1 ? kMaxOpened * size : 0);

    const std::size_t feedback = encoder_.feedback_width();
    const std::size_t actions = feedback - (config_.spec.input.previous_reward ? 1 : 0);
    Ablation result{usual_.mean_return, measure("everything", read, {0, feedback})};
    for (std::size_t first = 0; first < read.size(); first += size)
      result.each.push_back(
          measure(std::span(read).subspan(first, std::min(size, read.size() - first))));
    if (size > 1) open_groups(result.each);
    if (actions > 0) result.each.push_back(measure("previous action", {}, {0, actions}));
    if (feedback > actions) result.each.push_back(measure("previous reward", {}, {actions, 1}));
    std::ranges::stable_sort(result.each, std::greater(), &Loss::loss);
    return result;
  }

 private:
  void play_as_usual() {
    EvaluationOptions options = options_;
    options.watch = [&](const EnvRunner& /*runner*/, const Actor::Decision& decision,
                        std::span<const std::size_t> env_ids) {
      for (const std::size_t env_id : env_ids) {
        for (std::size_t feature = 0; feature < means_.size(); ++feature)
          means_[feature].add(decision.insides.features[env_id][feature]);
      }
    };
    usual_ = subject_.play(options);
  }

  /// A group stays where none of its members matters alone.
  void open_groups(std::vector<Loss>& losses) {
    std::ranges::stable_sort(losses, std::greater(),
                             [](const Loss& own) { return own.interval[0]; });
    for (std::size_t group = std::min(kMaxOpened, losses.size()); group-- > 0;) {
      if (!losses[group].matters() || losses[group].inputs.size() == 1) continue;
      std::vector<Loss> members;
      for (const std::size_t& input : losses[group].inputs) members.push_back(measure({&input, 1}));
      if (std::ranges::none_of(members, &Loss::matters)) continue;
      losses.erase(losses.begin() + static_cast<std::ptrdiff_t>(group));
      losses.insert(losses.end(), members.begin(), members.end());
    }
  }

  [[nodiscard]] Loss measure(std::span<const std::size_t> inputs) {
    std::string name = names_[inputs.front()];
    if (inputs.size() > 1) name += " to " + names_[inputs.back()];
    return measure(std::move(name), inputs, {});
  }

  /// Ablated feedback is blank, as it is at an episode's start.
  [[nodiscard]] Loss measure(std::string name, std::span<const std::size_t> inputs,
                             Share feedback) {
    EvaluationOptions options = options_;
    for (const std::size_t feature : encoder_.features_of(inputs))
      options.withheld.push_back({feature, static_cast<float>(means_[feature].mean())});
    for (std::size_t place = feedback.first; place < feedback.first + feedback.count; ++place)
      options.withheld.push_back({encoder_.width() + place, 0});
    const Evaluation denied = subject_.play(options);
    on_measured_(++measured_, tries_);
    std::vector<double> falls(denied.returns.size());
    std::ranges::transform(usual_.returns, denied.returns, falls.begin(), std::minus());
    return {std::move(name),
            {inputs.begin(), inputs.end()},
            usual_.mean_return - denied.mean_return,
            mean_interval(falls, 0.05 / static_cast<double>(tries_))};
  }

  const Subject& subject_;
  const Counter& on_measured_;
  const NetworkConfig& config_;
  nn::Layout layout_;
  Encoder encoder_;
  std::vector<Moments> means_;
  EvaluationOptions options_;
  std::vector<std::string> names_;
  Evaluation usual_;
  std::size_t tries_ = 1;
  std::size_t measured_ = 0;
};

}  // namespace

Ablation ablate_each(const Subject& subject, const Counter& on_measured) {
  if (subject.policy.spaces().pixel_width() > 0 ||
      subject.policy.config().kind == MemoryKind::kNone)
    fail("inputs can be ablated only from a memory, on a task without an image");
  return Ablator(subject, on_measured).run();
}

}  // namespace peephole::study
