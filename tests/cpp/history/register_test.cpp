#include "peephole/history/register.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "peephole/core/random.h"

namespace peephole {
namespace {

using enum Piece::Kind;

/// The piece by its definition, from all of the episode's values.
std::optional<float> from_the_episode(const Register& kept, const std::vector<float>& episode,
                                      Piece::Kind kind, std::size_t index) {
  if (kind == kSum) {
    if (kept.levels > 0)
      return static_cast<float>(std::ranges::count(episode, static_cast<float>(index)));
    float total = 0;
    for (const float value : episode) total += value - kept.origin;
    return total;
  }
  for (std::size_t ago = 0; ago < episode.size(); ++ago) {
    const float value = episode[episode.size() - 1 - ago];
    if (kind == kFirst && ago + 1 == episode.size()) return value;
    if (kind == kLag && ago == index) return value;
    if (kind == kLast && value != kept.usual) return value;
    if (kind == kSince && value != kept.usual) return static_cast<float>(ago);
  }
  return std::nullopt;
}

void expect_every_piece(const Register& kept, const std::vector<float>& state,
                        const std::vector<float>& episode) {
  for (const Piece::Kind kind : {kLag, kFirst, kLast, kSince, kSum}) {
    const std::size_t indices = kind == kLag ? kept.depth : (kind == kSum ? kept.sums() : 1);
    for (std::size_t index = 0; index < indices; ++index) {
      EXPECT_EQ(kept.read(state, kind, index), from_the_episode(kept, episode, kind, index))
          << piece_name(kind) << " " << index << " after " << episode.size() << " steps";
    }
  }
}

TEST(Register, ReadsWhatTheWholeEpisodeWouldGive) {
  Random random(1);
  for (const Register& kept :
       {Register{}, Register{.depth = 7, .usual = -1.5F, .origin = 0.25F},
        Register{.levels = 2, .depth = 3}, Register{.levels = 5, .depth = 40, .usual = 3}}) {
    for (const double rate : {0.0, 0.1, 0.5, 1.0}) {
      std::vector<float> state(kept.width());
      std::vector<float> episode;
      expect_every_piece(kept, state, episode);
      while (episode.size() < 60 && !HasFailure()) {
        const float drawn = kept.levels > 0 ? static_cast<float>(random.below(kept.levels))
                                            : static_cast<float>(random.normal());
        kept.push(state, episode.emplace_back(random.chance(rate) ? drawn : kept.usual));
        expect_every_piece(kept, state, episode);
      }
    }
  }
}

TEST(Register, AShallowerOnesStateIsTheStartOfADeeperOnes) {
  const Register shallow{.levels = 3, .depth = 2};
  const Register deep{.levels = 3, .depth = 5};
  std::vector<float> start(shallow.width());
  std::vector<float> whole(deep.width());
  for (const float value : {2.0F, 0.0F, 1.0F, 1.0F, 0.0F, 2.0F, 0.0F}) {
    shallow.push(start, value);
    deep.push(whole, value);
    EXPECT_THAT(start, testing::ElementsAreArray(whole.data(), start.size()));
  }
}

TEST(Register, TotalsAloneLeaveTheRecentValues) {
  const Register kept{.depth = 2};
  std::vector<float> state(kept.width());
  kept.push(state, 3);
  kept.push_totals(state, 4);
  EXPECT_EQ(kept.read(state, kSum), 7);
  EXPECT_EQ(kept.read(state, kLast), 4);
  EXPECT_THAT(kept.recent(std::span(state)), testing::ElementsAre(3, 0));
}

}  // namespace
}  // namespace peephole
