#include "peephole/log/series_reader.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "peephole/core/error.h"

namespace peephole {
namespace {

/// A column of more different numerals than this is a measurement, unless their form says not.
constexpr std::size_t kMaxKeptNumerals = 2048;
/// Among more different values, 1.1 and 1.10 are one measurement written twice, not two versions.
constexpr std::size_t kMaxVersions = 64;
/// Up to this many levels are cut in every way, so their order does not matter.
constexpr std::size_t kFewNames = 5;
/// From here on, a double holds only some of the integers.
constexpr double kExactIntegers = 0x1p53;
/// A double tells apart all numerals of 15 digits and a decimal mark.
constexpr std::size_t kExactLength = 16;

std::string_view without_spaces(std::string_view text) {
  // The plain, the no-break and the ideographic space.
  for (const std::string_view space : {" ", "\u00a0", "\u3000", " "}) {
    while (text.starts_with(space)) text.remove_prefix(space.size());
    while (text.ends_with(space)) text.remove_suffix(space.size());
  }
  return text;
}

bool has_leading_zero(std::string_view text) {
  return text.size() > 1 && text[0] == '0' && all_digits(text.substr(1, 1));
}

/// As in 1.10, but not 1.0, which is how many programs write 1.
bool has_trailing_zero(std::string_view text) {
  const std::size_t mark = text.find('.');
  return mark != std::string_view::npos && text.size() > mark + 2 && text.ends_with('0') &&
         all_digits(text.substr(mark + 1));
}

/// Without a sign or a fraction of zeros, which never set two equal numbers apart.
std::string_view significant_part(std::string_view text) {
  if (text.starts_with('+') || text.starts_with('-')) text.remove_prefix(1);
  const std::size_t last = text.find_last_not_of('0');
  const bool whole = last != std::string_view::npos && (text[last] == '.' || text[last] == ',');
  return whole ? text.substr(0, last) : text;
}

/// Integers become reals when the first real comes.
void append_number(Series& series, const Numeral& value) {
  if (series.type == Series::Type::kInteger && value.integer) {
    series.integers.push_back(*value.integer);
    return;
  }
  if (series.type == Series::Type::kInteger) {
    for (std::size_t row = 0; row < series.integers.size(); ++row)
      series.reals.push_back(series.number(row));
    series.integers = std::vector<std::int64_t>();
    series.type = Series::Type::kReal;
  }
  series.reals.push_back(value.real);
}

}  // namespace

SeriesReader::SeriesReader(std::string name, Use use, Notation notation, bool keep_texts)
    : use_(use == Use::kCategory ? Use::kId : use),
      notation_(std::move(notation)),
      series_{.name = std::move(name), .type = Series::Type::kName},
      keep_texts_(keep_texts) {
  std::vector<std::string> words{"", "na", "n/a", "#n/a", "nan", "null"};
  for (const std::string& text : notation_.missing) {
    const auto value = Numeral::parse(text, notation_.decimal);
    // A survey's code 99 must not take away its 99th person or day.
    if (value && value->real >= 0 && (use == Use::kId || use == Use::kTime)) continue;
    if (value) missing_numbers_.push_back(*value);
    words.emplace_back(without_spaces(text));
  }
  notation_.missing = std::move(words);
}

void SeriesReader::add(std::string_view text) {
  if (lost_) return;
  text = without_spaces(text);
  if (series_.type == Series::Type::kName) {
    add_text(text);
  } else if (const auto value = parse(text); is_missing(text, value)) {
    add_missing();
  } else if (value && is_number(text, *value) && is_unmistakable(text, *value)) {
    append_number(series_, *value);
  } else {
    lost_ = true;
  }
}

void SeriesReader::add(std::int64_t integer) {
  lost_ = lost_ || integer == Series::kMissing;
  add_number({static_cast<double>(integer), integer});
}

void SeriesReader::add(double real) { add_number({real}); }

void SeriesReader::add_missing() {
  if (series_.type == Series::Type::kName) {
    series_.codes.push_back(Series::kNoCode);
  } else if (series_.type == Series::Type::kInteger) {
    series_.integers.push_back(Series::kMissing);
  } else {
    series_.reals.push_back(std::numeric_limits<double>::quiet_NaN());
  }
}

void SeriesReader::add_number(const Numeral& value) {
  lost_ = lost_ || std::isinf(value.real) ||
          (use_ == Use::kId && std::abs(value.real) >= kExactIntegers);
  if (lost_) return;
  if (series_.type == Series::Type::kName) replace_codes(label_values());
  if (is_missing(value)) {
    add_missing();
  } else {
    append_number(series_, value);
  }
}

void SeriesReader::add_text(std::string_view text) {
  if (const auto known = codes_.find(text); known != codes_.end()) {
    series_.codes.push_back(known->second);
    return;
  }
  const auto value = parse(text);
  const bool missing = is_missing(text, value);
  const auto code = missing ? Series::kNoCode : static_cast<std::int32_t>(series_.labels.size());
  codes_.emplace(text, code);
  series_.codes.push_back(code);
  if (missing) return;
  series_.labels.emplace_back(text);
  label_sources_.push_back(source_);
  keep_texts_ = keep_texts_ || !value || !is_number(text, *value) || !is_unmistakable(text, *value);
  if (keep_texts_ || series_.labels.size() <= kMaxKeptNumerals) return;
  const Series values = label_values();
  keep_texts_ = merged_pair(values).has_value();
  if (!keep_texts_) replace_codes(values);
}

std::optional<Numeral> SeriesReader::parse(std::string_view text) const {
  const auto value = Numeral::parse(text, notation_.decimal);
  return !value && use_ == Use::kQuantity ? Numeral::parse_flag(text) : value;
}

bool SeriesReader::is_missing(std::string_view text, const std::optional<Numeral>& value) const {
  if (value && is_number(text, *value)) return is_missing(*value);
  return std::ranges::any_of(notation_.missing,
                             [&](const std::string& word) { return same_word(text, word); });
}

bool SeriesReader::is_missing(const Numeral& value) const {
  return std::isnan(value.real) || std::ranges::any_of(missing_numbers_, [&](const Numeral& code) {
           return value.integer && code.integer ? value.integer == code.integer
                                                : value.real == code.real;
         });
}

bool SeriesReader::is_number(std::string_view text, const Numeral& value) const {
  if (use_ == Use::kQuantity || use_ == Use::kTime) return true;
  if (use_ != Use::kValue && (has_leading_zero(text) || has_trailing_zero(text))) return false;
  if (use_ == Use::kId && std::abs(value.real) >= kExactIntegers) return false;
  if (!notation_.codes_are_names) return true;
  if (text.find('_') != std::string_view::npos) return false;
  // Hours, days and months are padded to two digits, and have an order.
  if (value.integer) return text.size() < 3 || !has_leading_zero(text);
  return std::abs(value.real) < kExactIntegers || !all_digits(text.substr(1));
}

bool SeriesReader::is_number(std::string_view text) const {
  const auto value = parse(text);
  return value && is_number(text, *value);
}

bool SeriesReader::is_unmistakable(std::string_view text, const Numeral& value) const {
  if (use_ == Use::kValue || use_ == Use::kQuantity) return true;
  if (use_ != Use::kTime) return value.integer.has_value();
  return text.find('_') == std::string_view::npos && (value.integer || text.size() <= kExactLength);
}

Series SeriesReader::label_values() const {
  Series values{.type = Series::Type::kInteger};
  for (const std::string& label : series_.labels)
    append_number(values, parse(label).value_or(Numeral{}));
  return values;
}

std::optional<SeriesReader::Pair> SeriesReader::merged_pair(const Series& values) const {
  const bool measured =
      use_ == Use::kValue && values.type == Series::Type::kReal && values.size() > kMaxVersions;
  if (use_ == Use::kQuantity || !notation_.codes_are_names) return std::nullopt;
  const std::vector<std::string>& labels = series_.labels;
  const auto rounded = [&](std::size_t label) {
    return labels[label].size() > kExactLength || labels[label].find('_') != std::string::npos;
  };
  std::unordered_map<std::int64_t, std::size_t> firsts;
  for (std::size_t label = 0; label < labels.size(); ++label) {
    const std::size_t first = firsts.try_emplace(values.key(label), label).first->second;
    if (significant_part(labels[first]) == significant_part(labels[label])) continue;
    const bool huge = std::abs(values.number(label)) >= kExactIntegers;
    const bool apart = use_ == Use::kTime
                           ? rounded(first) || rounded(label)
                           : huge || (!measured && label_sources_[first] == label_sources_[label]);
    if (apart) return Pair{first, label};
  }
  return std::nullopt;
}

Series SeriesReader::exact_times(Pair merged) const {
  Series times{.type = Series::Type::kTime};
  for (const std::string& label : series_.labels) {
    const auto nanoseconds = parse_nanoseconds(label, notation_.decimal);
    if (!nanoseconds) {
      fail(
          "the time, {}, has both \"{:.60}\" and \"{:.60}\", whose order is not clear. Write "
          "times as dates, as seconds with up to 9 decimals, or as integers of 64 bits.",
          series_.name, series_.labels[merged.first], series_.labels[merged.second]);
    }
    times.integers.push_back(*nanoseconds);
  }
  return times;
}

void SeriesReader::replace_codes(const Series& values) {
  const Series named = std::exchange(series_, {.name = series_.name, .type = values.type});
  codes_.clear();
  for (const std::int32_t code : named.codes) {
    if (code == Series::kNoCode) {
      add_missing();
    } else if (values.type == Series::Type::kReal) {
      series_.reals.push_back(values.reals[code]);
    } else {
      series_.integers.push_back(values.integers[code]);
    }
  }
}

void SeriesReader::settle_texts(std::vector<std::string>& warnings) {
  const std::vector<std::string>& labels = series_.labels;
  const auto warn = [&](const std::string& cause) {
    if (use_ != Use::kValue) return;
    warnings.push_back(fmt::format(
        "{} has {}, so it was read as text, without an order. If it holds measurements, pass "
        "--set codes=numbers.",
        series_.name, cause));
  };
  if (!std::ranges::all_of(labels,
                           [&](const std::string& text) { return parse(text).has_value(); }))
    return;
  const auto code =
      std::ranges::find_if_not(labels, [&](const std::string& text) { return is_number(text); });
  if (code != labels.end()) {
    if (labels.size() > kFewNames) warn(fmt::format("codes such as \"{:.60}\"", *code));
    return;
  }
  const Series values = label_values();
  const auto merged = merged_pair(values);
  if (!merged) {
    replace_codes(values);
  } else if (use_ == Use::kTime) {
    replace_codes(exact_times(*merged));
  } else {
    warn(fmt::format("both \"{:.60}\" and \"{:.60}\"", labels[merged->first],
                     labels[merged->second]));
  }
}

Series SeriesReader::finish(std::vector<std::string>& warnings) {
  if (lost_) fail("{} holds more than numbers, and must be read again as text", series_.name);
  if (series_.type == Series::Type::kName) settle_texts(warnings);
  codes_.clear();
  return std::move(series_);
}

}  // namespace peephole
