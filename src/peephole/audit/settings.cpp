#include "peephole/audit/settings.h"

#include <algorithm>
#include <limits>

#include "peephole/core/error.h"

namespace peephole::audit {

std::vector<Setting> declared_settings() {
  constexpr double kUnset = std::numeric_limits<double>::quiet_NaN();
  return {
      {"discount", kUnset, "The discount of later rewards. By default, both 0 and 0.9 are tried.",
       0, 0.999},
      {"min_gain", kUnset,
       "The smallest gain per decision that is worth acting on, above 0. By default, a tenth of "
       "the reward's standard deviation, or of its mean if that is less and no reward is negative.",
       0},
      {.key = "propensity_of",
       .initial = "auto",
       .help = "Which action a propensity is the probability of. By default, the action taken for "
               "a column, and the second of two actions for a number.",
       .choices = {"auto", "taken", "second"}},
      {"randomized", false,
       "Actions were assigned at random, with probabilities that depend at most on the observation "
       "and the time."},
      {"levels", 0,
       "The number of ordered levels, from 2, to put a dose or a price in. With 0, an action is a "
       "label, unless it has fractions and over 64 values, which gives 4 levels.",
       0, 16},
      Setting{.key = "method",
              .initial = "robust",
              .help = "robust adjusts for the columns and learns a rule. weighted is the method of "
                      "release 0.1, which its saved answers keep.",
              .choices = {"robust", "weighted"}}
          .formerly("weighted"),
      Setting{"lags", 8, "How many steps back a lag of a column may reach.", 1, 256}.formerly(1),
      {"seed", 0, "The seed that splits the units into parts, and shuffles the control.", 0},
      Setting{"threads", 0, "0 takes one for each core. The result does not depend on it.", 0, 256}
          .changes_on_resume(),
      // These are for the code that reads a file into DataFrame. Saved answers hold a checksum of
      // what was read, so they need not hold these.
      Setting{.key = "decimal",
              .initial = ".",
              .help = "The decimal mark of the numbers in a text file.",
              .choices = {".", ","}}
          .changes_on_resume(),
      Setting{"max_rows", 3'000'000,
              "A longer log in Parquet is read in random parts of up to about this many rows. The "
              "candidates are tested on the first.",
              1000, 200'000'000}
          .formerly(200'000'000),
      Setting{"encoding", "", "The encoding of a text file that is not UTF-8, such as cp1252."}
          .changes_on_resume(),
      Setting{"date_format", "", "The pattern of ambiguous or unusual dates, such as %d/%m/%Y."}
          .changes_on_resume(),
      Setting{.key = "codes",
              .initial = "names",
              .help = "How to read numerals that look like codes: 007, 1_23, over 19 digits, or "
                      "1.1 beside 1.10.",
              .choices = {"names", "numbers"}}
          .formerly("numbers"),
  };
}

Settings configure(const Overrides& overrides) {
  Settings settings(declared_settings());
  settings.set(overrides);
  if (settings.real("min_gain") == 0) fail("min_gain must be above 0");
  if (settings.size("levels") == 1) fail("levels must be at least 2");
  return settings;
}

Options resolved(Options options) {
  Overrides given;
  if (options.discount) given.emplace_back("discount", *options.discount);
  if (options.min_gain) given.emplace_back("min_gain", *options.min_gain);
  given.insert(given.end(), options.settings.begin(), options.settings.end());
  const Settings settings = configure(given);
  const auto is_given = [&](std::string_view key) {
    return std::ranges::count(given, key, &Overrides::value_type::first) > 0;
  };
  if (is_given("discount")) options.discount = settings.real("discount");
  if (is_given("min_gain")) options.min_gain = settings.real("min_gain");
  if (is_given("propensity_of")) {
    const std::string& action = settings.text("propensity_of");
    options.propensity_of_second =
        action == "auto" ? std::nullopt : std::optional(action == "second");
  }
  if (is_given("seed")) options.seed = settings.size("seed");
  if (is_given("threads")) options.threads = settings.size("threads");
  return options;
}

}  // namespace peephole::audit
