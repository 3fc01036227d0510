#include "peephole/refine/level_search.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "peephole/core/error.h"
#include "peephole/refine/briefing.h"
#include "peephole/refine/track_record.h"

namespace peephole::refine {
namespace {

constexpr std::size_t kMaxObservations = 2000;
/// The tree counts in floats, which are exact up to here.
constexpr std::size_t kMaxSteps = std::size_t{1} << 24U;
/// An eighth of the episodes, up to this many, is kept for trying out merges.
constexpr std::size_t kMaxReserved = 200;
constexpr std::size_t kTrialEpisodes = 2;

struct Declined {
  std::vector<Question> suggestions;
  double visits = 0;
};

double visits_of(const Candidate& candidate) {
  double visits = 0;
  for (const Example& example : candidate.examples) visits += example.visits[0] + example.visits[1];
  return visits;
}

class Refinement {
 public:
  Refinement(const Task& task, const Settings& settings)
      : config_(settings),
        task_(task, settings),
        log_(task_.actions().size()),
        representation_(config_.start, task_.features()),
        evaluator_(make_evaluator(log_, config_)),
        policy_(0, log_.action_count()),
        random_(config_.seed),
        result_{settings.values(), task_.features(), task_.actions(), task_.first_action()} {}

  Result run(const Designer& designer, const Observer& observer) && {
    observer_ = observer;
    const std::size_t reserve = config_.merge ? std::min(config_.episodes / 8, kMaxReserved) : 0;
    while (true) {
      learn_from_an_episode();
      if (episodes() + reserve >= config_.episodes) break;
      if (episodes() % config_.every == 0) propose(designer);
      plan(Outlook::kOptimistic);
    }
    if (reserve > 0) {
      merge_back();
    } else {
      plan(Outlook::kPlain);
    }
    while (episodes() < config_.episodes) learn_from_an_episode();
    write_down();
    for (std::size_t episode = 0; episode < config_.final_episodes; ++episode) {
      Log unused(log_.action_count());
      result_.final_return += play(unused);
      if (observer) observer(result_.returns);
    }
    result_.final_return /= static_cast<double>(config_.final_episodes);
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::size_t episodes() const { return log_.episodes().size(); }
  [[nodiscard]] const View& view() const { return representation_.view(); }

  void meet_new_states(Representation& representation) const {
    while (representation.view().of_state.size() < task_.states().size()) {
      representation.meet(task_.states()[representation.view().of_state.size()]);
    }
    if (representation.view().count > kMaxObservations) {
      fail("refine.start gives more than the limit of {} observations", kMaxObservations);
    }
  }

  double play(Log& log) {
    const auto choose = [&](std::uint32_t state) {
      if (log.rows() > kMaxSteps) {
        fail("the run is past the limit of {} steps. Lower episodes or refine.max_steps.",
             kMaxSteps);
      }
      meet_new_states(representation_);
      const std::uint32_t seen = view().of_state[state];
      return draw_action(seen < policy_.rows() ? policy_[seen] : std::span<double>(),
                         log.action_count(), random_);
    };
    const double earned = task_.play(choose, log, random_);
    meet_new_states(representation_);
    return earned;
  }

  /// Returns its discounted return.
  double learn_from_an_episode() {
    result_.returns.push_back(play(log_));
    const Log::Episode& episode = log_.episodes().back();
    double earned = 0;
    for (std::size_t row = episode.last(); row-- > episode.first;)
      earned = log_.reward(row) + (config_.gamma * earned);
    record_.add(policy_, earned);
    if (observer_) observer_(result_.returns);
    return earned;
  }

  Plan plan(Outlook outlook) {
    Plan found = evaluator_->plan(view(), policy_, outlook, random_);
    policy_ = found.policy;
    return found;
  }

  /// A split fitted to noise seems to be worth up to about this much.
  [[nodiscard]] double chance_gain(const TrackRecord::Best& best) const {
    return 2 * std::sqrt(best.variance / static_cast<double>(episodes()));
  }

  /// Plays `policy` on `representation`, and keeps both if they do about as well as `best`.
  bool try_out(Representation representation, TabularPolicy policy, const TrackRecord::Best& best,
               double allowance) {
    std::swap(representation, representation_);
    std::swap(policy, policy_);
    const bool noisy = best.variance > 1e-9 * best.mean * best.mean;
    const std::size_t trials =
        std::max(kTrialEpisodes, noisy ? (config_.episodes - episodes()) / 8 : 0);
    std::vector<double> earned;
    while (earned.size() < trials && episodes() < config_.episodes &&
           (earned.empty() || best.matched_by(earned, allowance))) {
      earned.push_back(learn_from_an_episode());
    }
    bool kept = earned.size() == trials && best.matched_by(earned, allowance);
    // Noisy returns say little by themselves, but their steps correct the evaluator.
    if (kept && noisy && representation.view().count > view().count) {
      meet_new_states(representation);
      const Plan now = evaluator_->plan(view(), policy_, Outlook::kPlain, random_);
      kept =
          evaluator_->compare(view(), now, representation.view(), Outlook::kPlain, random_).gain <=
          allowance + chance_gain(best);
    }
    if (kept) return true;
    representation_ = std::move(representation);
    policy_ = std::move(policy);
    meet_new_states(representation_);
    return false;
  }

  /// Stops exploring, and takes back the splits that the policy can do without. The evaluator
  /// says which to try, the cheapest first, and real episodes decide.
  void merge_back() {
    const TrackRecord::Best best = record_.best();
    policy_ = best.policy;
    try_out(representation_, evaluator_->plan(view(), policy_, Outlook::kPlain, random_).policy,
            best, 0);
    for (bool merged = true; merged && episodes() < config_.episodes;) {
      const Plan present = evaluator_->plan(view(), policy_, Outlook::kPlain, random_);
      std::multimap<double, std::pair<Representation, Comparison>> by_loss;
      for (const std::size_t number : representation_.splits()) {
        for (const bool kept : {false, true}) {
          Representation coarser = representation_.without(number, kept, task_.states());
          const auto same = [&](const auto& entry) {
            return entry.second.first.splits() == coarser.splits();
          };
          if (std::ranges::any_of(by_loss, same)) continue;
          Comparison comparison =
              evaluator_->compare(view(), present, coarser.view(), Outlook::kPlain, random_);
          const double loss = -comparison.score;
          if (loss <= comparison.bar + chance_gain(best))
            by_loss.emplace(loss, std::pair(std::move(coarser), std::move(comparison)));
        }
      }
      merged = std::ranges::any_of(by_loss, [&](auto& entry) {
        auto& [coarser, comparison] = entry.second;
        meet_new_states(coarser);
        return try_out(coarser, comparison.policy, best, comparison.bar);
      });
      const std::vector<std::size_t> left = representation_.splits();
      for (std::size_t number = 0; number < splits_.size(); ++number) {
        if (splits_[number].merged == 0 && !std::ranges::binary_search(left, number))
          splits_[number].merged = episodes();
      }
    }
  }

  void propose(const Designer& designer) {
    if (splits_.size() >= config_.max_splits) return;
    if (config_.max_rules > 0 && view().count >= config_.max_rules) return;
    const Evidence evidence{log_, task_.states(), task_.features(), representation_};
    for (Candidate& candidate : find_splits(evidence, *evaluator_, policy_, config_, random_)) {
      const double before = visits_when_declined(candidate);
      if (!config_.ask_again && visits_of(candidate) < 2 * before) continue;
      ++result_.proposals;
      const std::optional<Question> answer = ask(designer, candidate, evidence, before > 0);
      if (answer && divides(*answer, candidate.examples)) {
        split(candidate, *answer);
      } else {
        declined_[name_of(candidate)].push_back({candidate.suggestions, visits_of(candidate)});
      }
      return;
    }
  }

  [[nodiscard]] std::string name_of(const Candidate& candidate) const {
    return representation_.observations()[candidate.observation].text(task_.features());
  }

  /// 0 if it never was. Other words for the same two groups do not make a proposal new, and an
  /// observation has only one latent split.
  [[nodiscard]] double visits_when_declined(const Candidate& candidate) {
    double visits = 0;
    for (const Declined& declined : declined_[name_of(candidate)]) {
      if (config_.splits != Config::Splits::kFeatures ||
          divide_alike(declined.suggestions[0], candidate.suggestions[0], candidate.examples))
        visits = declined.visits;
    }
    return visits;
  }

  std::optional<Question> ask(const Designer& designer, const Candidate& candidate,
                              const Evidence& evidence, bool repeated) const {
    const TabularPolicy& best = candidate.comparison.policy;
    Proposal proposal{.episode = episodes(),
                      .observation = name_of(candidate),
                      .gain = candidate.comparison.gain,
                      .actions = {likeliest_action(best[candidate.observation], task_.actions()),
                                  likeliest_action(best[view().count], task_.actions())},
                      .features = task_.features(),
                      .examples = candidate.examples,
                      .suggestions = candidate.suggestions,
                      .moments = moments_of(candidate, evidence, task_),
                      .repeated = repeated};
    for (std::size_t seen = 0; seen < view().count; ++seen) {
      proposal.rules.push_back({representation_.observations()[seen].text(task_.features()),
                                seen < policy_.rows()
                                    ? likeliest_action(policy_[seen], task_.actions())
                                    : "any action"});
    }
    // A copy of the proposal may outlive this call, and then has nothing left to refer to.
    const auto pending = std::make_shared<bool>();
    proposal.preview = [&, alive = std::weak_ptr(pending)](const Question& question) {
      if (alive.expired()) fail("this proposal has been answered, so it gives no more previews");
      return preview_of(question, candidate.observation, evidence, policy_, config_,
                        task_.actions());
    };
    return designer(proposal);
  }

  void split(Candidate& candidate, const Question& question) {
    Representation finer =
        representation_.split(candidate.observation, question, splits_.size(), task_.states());
    splits_.push_back({episodes(), name_of(candidate), question.text(task_.features()),
                       candidate.comparison.gain});
    const bool as_valued =
        config_.splits == Config::Splits::kFeatures && question == candidate.suggestions[0];
    policy_ = as_valued ? std::move(candidate.comparison.policy)
                        : carried_over(policy_, view(), finer.view());
    representation_ = std::move(finer);
    record_.clear();
  }

  void write_down() {
    std::vector<Rule>& rules = result_.rules;
    for (std::size_t seen = 0; seen < view().count; ++seen) {
      rules.push_back(
          {representation_.observations()[seen], {policy_[seen].begin(), policy_[seen].end()}});
    }
    std::vector<bool> listed(task_.states().size());
    log_.each_step([&](std::size_t row) {
      Rule& rule = rules[view()(log_, row)];
      ++rule.visits;
      if (!listed[log_.state(row)]) rule.states.push_back(task_.states()[log_.state(row)]);
      listed[log_.state(row)] = true;
    });
    for (Rule& rule : rules) std::ranges::sort(rule.states);
    std::ranges::stable_sort(rules, {}, &Rule::states);
    for (const Split& split : splits_)
      (split.merged > 0 ? result_.merged : result_.splits).push_back(split);
  }

  Config config_;
  LiveTask task_;
  Log log_;
  Representation representation_;
  std::unique_ptr<Evaluator> evaluator_;
  TabularPolicy policy_;
  Random random_;
  /// All that were made, by their numbers.
  std::vector<Split> splits_;
  /// By the observation's text, oldest first.
  std::map<std::string, std::vector<Declined>> declined_;
  TrackRecord record_;
  Observer observer_;
  Result result_;
};

}  // namespace

Result split_levels(const Task& task, const Settings& settings, const Designer& designer,
                    const Observer& observer) {
  return Refinement(task, settings).run(designer, observer);
}

}  // namespace peephole::refine
