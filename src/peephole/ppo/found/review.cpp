#include "peephole/ppo/found/review.h"

namespace peephole::found {
namespace {

/// Total variation distances. A piece is idle if blanking it typically moves the policy by less
/// than the first, and never by the second: a decision may come once in a long episode.
constexpr double kIdleTypical = 0.05;
constexpr double kIdleLargest = 0.35;
/// A `cell` also stays if it moves the critic by this share of the returns' variance.
constexpr double kCriticShare = 0.05;
/// A variable is in use above this. The gap keeps one from coming and going.
constexpr double kUsedTypical = 0.1;
/// A new piece has this many episodes in which to be learned, within these numbers of rollouts.
constexpr double kGraceEpisodes = 128;
constexpr double kShortestGrace = 16;
constexpr double kLongestGrace = 1000;

bool enough_for_verdict(const Effect& effect) {
  return effect.steps >= 2000 && (effect.episodes >= 12 || effect.steps >= 200'000);
}

}  // namespace

std::vector<float> slot_means(const Remembered& piece, const Rollout& rollout) {
  std::vector<double> sums(piece.slots);
  for (std::size_t row = 0; row < rollout.pieces.rows(); ++row) {
    for (std::size_t slot = 0; slot < sums.size(); ++slot)
      sums[slot] += rollout.pieces[row][piece.first_slot + slot];
  }
  std::vector<float> means(sums.size());
  std::ranges::transform(sums, means.begin(), [&](double sum) {
    return static_cast<float>(sum / static_cast<double>(rollout.pieces.rows()));
  });
  return means;
}

Review::Review(const Policy& policy, const Histories& histories, const Rollout& rollout)
    : policy_(&policy), histories_(&histories), influence_(policy, rollout) {}

std::vector<AblatedFeature> Review::blanks(std::size_t variable) const {
  std::vector<AblatedFeature> features;
  for (const float mean : histories_->means(variable))
    features.push_back({policy_->slots().feature_of(variable) + features.size(), mean});
  return features;
}

std::vector<AblatedFeature> Review::blanks(const Remembered& piece, const Rollout& rollout) const {
  if (piece.slots == 0) return blanks(piece.variable);
  std::vector<AblatedFeature> features;
  for (const float mean : slot_means(piece, rollout))
    features.push_back({policy_->slots().feature_of(piece) + features.size(), mean});
  return features;
}

std::optional<std::size_t> Review::next_piece() {
  const std::vector<Remembered>& pieces = policy_->slots().remembered();
  for (std::size_t tried = 0; tried < pieces.size(); ++tried) {
    turns_[0] = (turns_[0] + 1) % pieces.size();
    if (!pieces[turns_[0]].named && records_[turns_[0]].age > 1) return turns_[0];
  }
  return {};
}

std::optional<std::size_t> Review::next_variable() {
  const Slots& slots = policy_->slots();
  for (std::size_t tried = 0; tried < slots.variables().size(); ++tried) {
    turns_[1] = (turns_[1] + 1) % slots.variables().size();
    const auto listed = [&](const Remembered& piece) {
      return piece.variable == turns_[1] && piece.slots == 0;
    };
    if (slots.read_anyway(turns_[1]) && std::ranges::none_of(slots.remembered(), listed))
      return turns_[1];
  }
  return {};
}

Review::Findings Review::look(const Rollout& rollout, Random& random) {
  const auto episodes = static_cast<double>(std::ranges::count(rollout.ends, 1));
  for (Record& record : records_)
    record.age += std::clamp(episodes / kGraceEpisodes, 1 / kLongestGrace, 1 / kShortestGrace);
  const std::optional<std::size_t> place = next_piece();
  const std::optional<std::size_t> variable = next_variable();
  Findings findings;
  if (!place && !variable) return findings;
  influence_.choose(rollout, random);
  if (variable && influence_.of(rollout, blanks(*variable)).typical() > kUsedTypical)
    findings.used = variable;
  if (!place) return findings;
  Effect& effect = records_[*place].effect;
  effect.add(influence_.of(rollout, blanks(policy_->slots().remembered()[*place], rollout)));
  if (!enough_for_verdict(effect)) return findings;
  const Remembered& piece = policy_->slots().remembered()[*place];
  const bool for_critic = piece.piece.kind == Piece::Kind::kCell && piece.slots > 0 &&
                          effect.value_squares > kCriticShare * effect.return_squares;
  if (effect.typical() < kIdleTypical && effect.largest < kIdleLargest && !for_critic)
    findings.idle = place;
  effect = {};
  return findings;
}

void Review::save(TensorFile& file) const {
  file.append("found.turns", std::span(turns_));
  for (const auto& [effect, age] : records_) {
    const std::array own{effect.steps,
                         effect.episodes,
                         effect.squares,
                         effect.largest,
                         effect.value_squares,
                         effect.return_squares,
                         age};
    file.append("found.effects", std::span(own));
  }
}

void Review::restore(const TensorFile& file) {
  file.read("found.turns", std::span(turns_));
  records_.resize(policy_->slots().remembered().size());
  for (std::size_t i = 0; i < records_.size(); ++i) {
    std::array<double, 7> own{};
    file.read_part("found.effects", i * own.size(), std::span(own));
    records_[i] = {{own[0], own[1], own[2], own[3], own[4], own[5]}, own[6]};
  }
}

}  // namespace peephole::found
