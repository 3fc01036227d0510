#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "peephole/tasks/pomdp/model.h"
#include "peephole/tasks/pomdp/words.h"

namespace peephole::pomdp {

/// The most probabilities in a table, and the most rewards.
constexpr std::size_t kMaxEntries = std::size_t{1} << 24U;

/// Probabilities by outcome, as they were written. Of two for one outcome, the later counts.
using Entries = std::vector<std::pair<std::uint32_t, double>>;

/// Throws, naming `what` and its line, unless they sum to 1 within 1e-4. Then scales them to 1.
[[nodiscard]] Probabilities normalised(Entries entries, const Words& words, std::size_t line,
                                       std::string_view what);

/// The `T:` or the `O:` lines of a file. Wildcards are kept until the end, so that a line costs
/// what it takes to write, and one that is overridden costs nothing more.
class ProbabilityLines {
 public:
  struct Line {
    enum class Form : std::uint8_t { kEntry, kRow, kSame, kIdentity };

    std::size_t number = 0;
    Form form = Form::kEntry;
    /// For kEntry, which changes one outcome and leaves the rest of the row.
    std::uint32_t outcome = 0;
    /// For kEntry, and for kSame, which gives it to every outcome.
    double probability = 0;
    /// For kRow: what `keep` returned.
    std::size_t row = 0;
  };

  [[nodiscard]] std::size_t keep(Entries row);
  /// The action and the state may be kEvery.
  void add(std::uint32_t action, std::uint32_t state, const Line& line);
  [[nodiscard]] std::size_t size() const { return lines_.size() + kept_; }

  /// Throws if a row is missing or is no distribution. `letter` is for the message.
  [[nodiscard]] ProbabilityTable table(const Model& model, std::size_t outcomes, char letter,
                                       const Words& words) const;

 private:
  /// Those that decide a row, in order: its last whole one, if any, and the entries after it.
  [[nodiscard]] std::vector<std::size_t> deciding(std::uint32_t action, std::uint32_t state) const;
  void write(const Line& line, std::uint32_t state, std::size_t outcomes, Entries& entries) const;

  std::vector<Line> lines_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::size_t>> by_row_;
  std::vector<Entries> rows_;
  std::size_t kept_ = 0;
};

}  // namespace peephole::pomdp
