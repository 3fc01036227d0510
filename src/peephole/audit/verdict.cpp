#include "peephole/audit/verdict.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <tuple>

namespace peephole::audit {
namespace {

std::string worth(const Finding& finding, const Result& result) {
  return fmt::format(
      "changes the best action in {:.0f}% of decisions, and {} {:.3g} more {} reward a decision "
      "(95% interval {:.3g} to {:.3g}).",
      std::max(1.0, 100 * finding.share_changed),
      result.propensities_estimated && !result.randomized ? "goes with" : "is worth", finding.gain,
      finding.immediate ? "immediate" : "long-run", finding.interval[0], finding.interval[1]);
}

}  // namespace

void decide(Result& result) {
  std::vector<Finding>& findings = result.findings;
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(!finding.significant, -finding.projected_gain, finding.p, -finding.gain);
  });
  const auto best = [&](std::string_view kind) {
    return std::ranges::find_if(findings, [&](const Finding& finding) {
      return finding.significant && finding.kind == kind;
    });
  };
  const auto history = best("history");
  const auto column = best("column");
  auto chosen = findings.end();
  const std::string_view measure =
      result.discount.value_or(0) > 0 ? "discounted reward" : "immediate reward";
  if (history != findings.end() &&
      (column == findings.end() || column->projected_gain <= 1.1 * history->projected_gain)) {
    chosen = history;
    result.verdict = "remember";
    result.sentence =
        fmt::format("Remember {}. Knowing the {} {}", fmt::join(chosen->sources, " and "),
                    chosen->feature, worth(*chosen, result));
  } else if (column != findings.end()) {
    chosen = column;
    result.verdict = "add";
    result.sentence =
        fmt::format("Add {} to what the policy sees. {} {}", fmt::join(chosen->sources, " and "),
                    chosen->sources.size() > 1 ? "A rule on them" : "It", worth(*chosen, result));
  } else if (best("latent") != findings.end()) {
    chosen = best("latent");
    result.verdict = "hidden";
    result.sentence = "Something is hidden that no column explains. A guess at it from the past " +
                      worth(*chosen, result);
  } else if (findings.empty() && result.set_aside.empty()) {
    result.verdict = "too_little_data";
    result.sentence =
        "There is nothing to test: no spare column varies, and there are no episodes.";
  } else if (result.bound <= result.min_gain) {
    result.verdict = "nothing";
    result.sentence = fmt::format(
        "Nothing was found: no single cut of a candidate is worth more than {:.3g} in {} a "
        "decision",
        result.bound, measure);
    if (result.long_run_bound)
      result.sentence += fmt::format(", or {:.3g} with later rewards", *result.long_run_bound);
    result.sentence += result.set_aside.empty() ? "."
                                                : fmt::format(". That leaves out {}.",
                                                              fmt::join(result.set_aside, ", "));
  } else {
    // The bound falls about as the square root of the units. Past a millionfold it says nothing.
    const double factor = std::min(std::pow(result.bound / result.min_gain, 2), 1e6);
    const double needed = std::max(1.0, static_cast<double>(result.units) * (factor - 1));
    const double step = std::pow(10, std::max(0.0, std::floor(std::log10(needed)) - 1));
    result.more_units = static_cast<std::size_t>(std::ceil(needed / step) * step);
    result.verdict = "too_little_data";
    result.sentence = fmt::format(
        "There is too little data to say. Nothing was found, but a candidate could still be worth "
        "{:.3g} in {} a decision. "
        "About {} more independent units would narrow that to {:.3g}.",
        result.bound, measure, fmt::group_digits(result.more_units), result.min_gain);
  }
  if (chosen != findings.end()) std::rotate(findings.begin(), chosen, chosen + 1);
}

void leave_open(std::vector<Reading> readings, Result& result) {
  const std::vector<std::string>& doubted = readings.back().after;
  result.verdict = "depends";
  result.sentence = fmt::format(
      "The answer depends on whether {} {} recorded before the decision, which the log cannot "
      "show. Say which with --after, or pass --randomized if the actions were assigned at random.",
      fmt::join(doubted, ", "), doubted.size() > 1 ? "were" : "was");
  result.answers = std::move(readings);
  result.policy = result.unproven_policy = std::nullopt;
  result.more_units = 0;
  for (Finding& finding : result.findings) {
    finding.significant = false;
    finding.rules.clear();
    finding.examples.clear();
  }
}

}  // namespace peephole::audit
