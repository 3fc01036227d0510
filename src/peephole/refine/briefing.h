#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "peephole/refine/live_task.h"
#include "peephole/refine/split_search.h"

// What a designer is shown beside a proposal. None of it bears on the run.
namespace peephole::refine {

/// A few steps from each side of a candidate.
[[nodiscard]] std::array<std::vector<Moment>, 2> moments_of(const Candidate& candidate,
                                                            const Evidence& evidence,
                                                            const LiveTask& task);

/// Values a split with an evaluator and a generator of its own.
[[nodiscard]] Preview preview_of(const Question& question, std::uint32_t observation,
                                 const Evidence& evidence, const TabularPolicy& last,
                                 const Config& config, std::span<const std::string> actions);

[[nodiscard]] const std::string& likeliest_action(std::span<const double> probabilities,
                                                  std::span<const std::string> actions);

}  // namespace peephole::refine
