#include "peephole/tasks/pomdp/parser.h"

#include <algorithm>
#include <cmath>

#include "peephole/core/error.h"
#include "peephole/core/files.h"
#include "peephole/tasks/pomdp/names.h"
#include "peephole/tasks/pomdp/probability_lines.h"

namespace peephole::pomdp {
namespace {

constexpr std::size_t kMaxStates = 65'536;
constexpr std::size_t kMaxActions = 1024;
constexpr std::size_t kMaxPairs = std::size_t{1} << 21U;
constexpr std::size_t kMaxBytes = std::size_t{1} << 28U;
/// Sums and squares of rewards must fit in a float.
constexpr double kMaxReward = 1e15;

using Form = ProbabilityLines::Line::Form;

class Parser {
 public:
  Parser(std::string_view text, std::string_view source) : words_(text, source) {}

  Model parse() && {
    while (declaration()) {
    }
    check_declarations();
    read_start();
    while (!words_.peek().text.empty()) statement();

    model_.states = states_.all();
    model_.actions = actions_.all();
    model_.observations = visible() ? states_.all() : observations_.all();
    if (visible()) sights_.add(kEvery, kEvery, {.form = Form::kIdentity});
    model_.transitions = moves_.table(model_, states_.size(), 'T', words_);
    model_.sights = sights_.table(model_, model_.observations.size(), 'O', words_);
    return std::move(model_);
  }

 private:
  /// A file without observations is an MDP.
  [[nodiscard]] bool visible() const { return observations_.size() == 0; }

  [[noreturn]] void expected(std::string_view what) const {
    words_.refuse(words_.peek().line,
                  fmt::format("expected {}, found {}", what, words_.peek().quoted()));
  }
  void colon() {
    if (!words_.accept(":")) expected("\":\"");
  }
  double number(std::string_view what, double low, double high) {
    const auto value = words_.peek().number();
    if (!value || *value < low || *value > high) {
      expected(fmt::format("{} from {:g} to {:g}", what, low, high));
    }
    words_.take();
    return *value;
  }
  double probability() { return number("a probability", 0, 1); }

  bool declaration() {
    const auto heading = [&](std::string_view keyword, bool given) {
      if (!words_.peek().is(keyword)) return false;
      const Word word = words_.take();
      if (given) words_.refuse(word.line, fmt::format("{} is given twice", keyword));
      colon();
      return true;
    };
    if (heading("discount", has_discount_)) {
      model_.discount = number("a discount", 0, 1);
      has_discount_ = true;
    } else if (heading("values", sign_ != 0)) {
      sign_ = words_.accept("cost") ? -1 : 1;
      if (sign_ == 1 && !words_.accept("reward")) expected("reward or cost");
    } else if (heading("states", states_.size() > 0)) {
      states_.declare(words_);
    } else if (heading("actions", actions_.size() > 0)) {
      actions_.declare(words_);
    } else if (heading("observations", observations_.size() > 0)) {
      observations_.declare(words_);
    } else {
      return false;
    }
    return true;
  }

  void check_declarations() const {
    if (!has_discount_) expected("discount:");
    if (sign_ == 0) expected("values: reward, or values: cost");
    if (states_.size() == 0) expected("states:");
    if (actions_.size() == 0) expected("actions:");
    if (states_.size() * actions_.size() > kMaxPairs) {
      words_.refuse(words_.peek().line,
                    fmt::format("{} states and {} actions are past the limit of {} pairs",
                                states_.size(), actions_.size(), kMaxPairs));
    }
  }

  Entries read_row(std::size_t outcomes) {
    Entries row;
    for (std::uint32_t outcome = 0; outcome < outcomes; ++outcome) {
      if (const double value = probability(); value > 0) row.emplace_back(outcome, value);
    }
    return row;
  }

  /// An equal probability for each state that the next words list, or for each that they do not.
  Entries listed_states(bool included) {
    std::vector<bool> listed(states_.size());
    while (!at_a_heading(words_)) {
      if (words_.peek().is("*")) expected("a state");
      listed[states_.index(words_)] = true;
    }
    const auto count = static_cast<double>(std::count(listed.begin(), listed.end(), included));
    Entries row;
    for (std::uint32_t state = 0; state < listed.size(); ++state) {
      if (listed[state] == included) row.emplace_back(state, 1 / count);
    }
    return row;
  }

  void read_start() {
    const std::size_t line = words_.peek().line;
    const bool given = words_.accept("start");
    const bool include = given && words_.accept("include");
    const bool exclude = given && !include && words_.accept("exclude");
    if (given) colon();
    Words ahead = words_;
    const Word first = ahead.take();
    // A whole number by itself is a state, unless it is the probability of the only one.
    const bool one_state =
        first.whole() && !ahead.peek().number() && (states_.size() > 1 || first.is("0"));
    Entries row;
    if (!given || (!include && !exclude && words_.accept("uniform"))) {
      const double each = 1 / static_cast<double>(states_.size());
      for (std::uint32_t state = 0; state < states_.size(); ++state) row.emplace_back(state, each);
    } else if (include || exclude || one_state || !first.number()) {
      row = listed_states(!exclude);
    } else {
      row = read_row(states_.size());
    }
    reset_ = moves_.keep(row);
    model_.start = normalised(std::move(row), words_, line, "start");
  }

  void statement() {
    const std::size_t line = words_.peek().line;
    if (words_.accept("t")) {
      read_probabilities(moves_, states_);
    } else if (words_.accept("o")) {
      if (visible()) words_.refuse(line, "O: needs an observations: line at the top of the file");
      read_probabilities(sights_, observations_);
    } else if (words_.accept("r")) {
      read_rewards();
    } else {
      expected(words_.peek().number() ? "no more numbers" : "T:, O: or R:");
    }
  }

  void read_probabilities(ProbabilityLines& lines, const Names& outcomes) {
    colon();
    const std::uint32_t action = actions_.index(words_);
    const bool one_row = words_.accept(":");
    const std::uint32_t state = one_row ? states_.index(words_) : kEvery;
    const auto add = [&](std::uint32_t row, const ProbabilityLines::Line& line) {
      lines.add(action, row, line);
      check_size(lines.size(), line.number);
    };
    const auto add_row = [&](std::uint32_t row) {
      add(row, {words_.peek().line, Form::kRow, 0, 0, lines.keep(read_row(outcomes.size()))});
    };
    const std::size_t line = words_.peek().line;
    if (one_row && words_.accept(":")) {
      const std::uint32_t outcome = outcomes.index(words_);
      add(state, {line, outcome == kEvery ? Form::kSame : Form::kEntry, outcome, probability()});
    } else if (words_.accept("uniform")) {
      add(state, {line, Form::kSame, 0, 1 / static_cast<double>(outcomes.size())});
    } else if (&lines == &moves_ && words_.accept("reset")) {
      add(state, {line, Form::kRow, 0, 0, reset_});
    } else if (outcomes.size() == states_.size() && words_.accept("identity")) {
      add(state, {line, Form::kIdentity});
    } else if (one_row) {
      add_row(state);
    } else {
      for (std::uint32_t row = 0; row < states_.size(); ++row) add_row(row);
    }
  }

  /// The indices that a line leaves out are those of its row or matrix of numbers.
  void read_rewards() {
    const std::array<const Names*, 4> axes{&actions_, &states_, &states_, &observations_};
    const std::size_t rank = visible() ? 3 : 4;
    Rewards::Key key{kEvery, kEvery, kEvery, kEvery};
    std::size_t given = 0;
    do {
      colon();
      key[given] = axes[given]->index(words_);
    } while (++given < rank && (given + 2 < rank || words_.peek().is(":")));
    if (visible() && given == rank && words_.accept(":") && !words_.accept("*")) expected("\"*\"");

    std::size_t count = 1;
    for (std::size_t axis = given; axis < rank; ++axis) count *= axes[axis]->size();
    for (std::size_t item = 0; item < count; ++item) {
      for (std::size_t axis = rank, rest = item; axis-- > given; rest /= axes[axis]->size()) {
        key[axis] = static_cast<std::uint32_t>(rest % axes[axis]->size());
      }
      model_.rewards.set(key, sign_ * number("a reward", -kMaxReward, kMaxReward));
      check_size(model_.rewards.size(), words_.peek().line);
    }
  }

  void check_size(std::size_t size, std::size_t line) const {
    if (size <= kMaxEntries) return;
    words_.refuse(line, fmt::format("this table is past the limit of {} numbers", kMaxEntries));
  }

  Words words_;
  Model model_;
  bool has_discount_ = false;
  /// 1 for rewards, -1 for costs, and 0 until the file says.
  int sign_ = 0;
  Names states_{"state", kMaxStates};
  Names actions_{"action", kMaxActions};
  Names observations_{"observation", kMaxStates};
  ProbabilityLines moves_;
  ProbabilityLines sights_;
  /// The start distribution, among the rows of `moves_`.
  std::size_t reset_ = 0;
};

}  // namespace

Model parse(std::string_view text, std::string_view source) { return Parser(text, source).parse(); }

Model read(const std::filesystem::path& path) {
  return parse(read_file(path, kMaxBytes), path.string());
}

}  // namespace peephole::pomdp
