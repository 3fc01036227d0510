#include "peephole/audit/review/worksheet.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <unordered_map>

#include "peephole/core/error.h"
#include "peephole/core/random.h"

namespace peephole::audit {
namespace {

constexpr std::size_t kShownPart = 5;

}  // namespace

std::string mark_of(const DataFrame& frame, std::uint64_t seed) {
  std::uint64_t sum = seed;
  const auto mix = [&](std::uint64_t bits) {
    sum = (std::rotl(sum, 27) ^ bits) * 0x9e3779b97f4a7c15U;
  };
  for (const Series& column : frame.columns) {
    // Saved answers hold this checksum, so how a value enters it must never change.
    for (std::size_t row = 0; row < column.size(); ++row)
      mix(column.missing(row) ? 1 : std::bit_cast<std::uint64_t>(column.number(row)));
    for (const std::string& label : column.labels) {
      for (const char letter : label) mix(static_cast<unsigned char>(letter));
    }
  }
  return fmt::format("{:08x}", sum >> 32U);
}

namespace {

std::string text_cell(std::string_view text) {
  std::string cell = "\"";
  for (const char letter : inert(text)) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

std::string cell_of(const Series& column, std::size_t row, char decimal) {
  if (column.missing(row)) return "";
  if (!column.numeric()) return text_cell(column.text(row));
  if (column.type == Series::Type::kInteger) return column.text(row);
  std::string number = fmt::format("{}", column.reals[row]);
  std::ranges::replace(number, '.', decimal);
  return number;
}

}  // namespace

std::string inert(std::string_view text) {
  std::string safe;
  // A spreadsheet that expects another separator starts a cell after that.
  bool at_start = true;
  for (const char letter : text) {
    if (at_start && std::string_view("=+-@").find(letter) != std::string_view::npos) safe += '\'';
    at_start = std::string_view(",;\t\r\n").find(letter) != std::string_view::npos ||
               (at_start && (letter == ' ' || letter == '"'));
    safe += letter;
  }
  return safe;
}

Worksheet::Worksheet(const DataFrame& frame, const Ordering& order, std::uint64_t seed)
    : mark_(mark_of(frame, seed)), shown_(frame.rows()) {
  std::vector<std::uint32_t> units(order.unit_count());
  std::iota(units.begin(), units.end(), 0);
  Random(seed, 3).shuffle(std::span(units));
  const std::size_t shown_units = (units.size() + kShownPart - 1) / kShownPart;
  for (std::size_t place = 0; place < units.size(); ++place) {
    const bool shown = place < shown_units;
    if (!shown && held_out_.size() == kMaxRows) break;
    const auto steps = std::ranges::equal_range(order.units, units[place]);
    const auto own =
        std::span(order.rows).subspan(steps.begin() - order.units.begin(), steps.size());
    for (const std::uint32_t row : own) shown_[row] = shown;
    // The last unit to fit gives its first steps.
    std::vector<std::uint32_t>& list = shown ? rows_ : held_out_;
    const std::size_t room = (shown ? kMaxRows / 100 : kMaxRows) - list.size();
    std::copy_n(own.begin(), std::min(own.size(), room), std::back_inserter(list));
  }
  std::ranges::sort(rows_);
  std::ranges::sort(held_out_);
  rows_.insert(rows_.end(), held_out_.begin(), held_out_.end());
}

std::string Worksheet::name_of(std::uint32_t row) const {
  return fmt::format("r{}_{}", row + 1, mark_);
}

std::string Worksheet::csv(const DataFrame& frame, std::size_t columns,
                           std::span<const std::string> outcomes, char decimal) const {
  const char separator = decimal == ',' ? ';' : ',';
  const auto listed = std::span(frame.columns).first(columns);
  // Without the byte order mark, Excel takes it for the machine's own encoding.
  std::string text = fmt::format("\uFEFF{}{}{}", kRowColumn, separator, kUseColumn);
  std::vector<bool> ablated;
  for (const Series& column : listed) {
    text += separator + text_cell(column.name);
    ablated.push_back(std::ranges::count(outcomes, column.name) > 0);
  }
  for (const std::uint32_t row : rows_) {
    text += fmt::format("\r\n{}{}{}", name_of(row), separator, shown_[row] ? "example" : "test");
    for (std::size_t place = 0; place < columns; ++place) {
      text += separator;
      if (shown_[row] || !ablated[place]) text += cell_of(listed[place], row, decimal);
    }
  }
  return text + "\r\n";
}

std::vector<std::uint32_t> Worksheet::match(const DataFrame& upload) const {
  constexpr std::uint32_t kAbsent = -1;
  std::unordered_map<std::string, std::uint32_t> places;
  for (const std::uint32_t row : rows_) places[name_of(row)] = kAbsent;
  const Series& names = upload.column(kRowColumn);
  for (std::uint32_t row = 0; row < upload.rows(); ++row) {
    if (upload.blank(row)) continue;
    const std::string name = names.text(row);
    const auto found = places.find(name);
    if (found == places.end()) {
      fail("{}: {} is {:.40}, which is no row of this log's download. Download the rows again.",
           upload.place(row), kRowColumn, name);
    }
    if (found->second != kAbsent) fail("{}: the row {} is there twice", upload.place(row), name);
    found->second = row;
  }
  // Rows chosen by the designer, or left out, could be chosen to suit the column.
  std::vector<std::uint32_t> matched(held_out_.size());
  std::ranges::transform(held_out_, matched.begin(),
                         [&](std::uint32_t row) { return places[name_of(row)]; });
  if (const auto lacking = std::ranges::find(matched, kAbsent); lacking != matched.end()) {
    fail(
        "the upload lacks {} of the {} test rows, such as {}. Keep every row, and leave a cell "
        "empty where you do not know its value.",
        std::ranges::count(matched, kAbsent), matched.size(),
        name_of(held_out_[lacking - matched.begin()]));
  }
  return matched;
}

}  // namespace peephole::audit
