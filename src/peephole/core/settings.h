#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace peephole {

using Integers = std::vector<std::int64_t>;
using Value = std::variant<bool, std::int64_t, double, std::string, Integers>;

/// Values by key, as a user gave them. Later ones win.
using Overrides = std::vector<std::pair<std::string, Value>>;

/// The one declaration of a setting. Its type is that of its default.
struct Setting {
  std::string key;
  Value initial;
  std::string help;
  /// The range of a number, or of each number in a list.
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  /// If not empty, the texts allowed.
  std::vector<std::string> choices;

  /// For people: "1 to 4096", "lstm, gru", "true, false".
  [[nodiscard]] std::string allowed() const;
};

/// A checked value for each declared setting.
class Settings {
 public:
  Settings() = default;
  /// Keys that start with `open_prefix`, if it is given, need no declaration and keep the type
  /// that they are set with.
  explicit Settings(std::vector<Setting> declared, std::string open_prefix = "");

  /// Converts to the declared type where nothing is lost, text included ("1e6", "2M", "true",
  /// "13,14,28-29"). Throws for an unknown key, with the nearest one, or a value not allowed.
  void set(std::string_view key, const Value& value);
  void set(const Overrides& overrides);

  [[nodiscard]] const Value& value(std::string_view key) const;
  [[nodiscard]] bool flag(std::string_view key) const { return std::get<bool>(value(key)); }
  [[nodiscard]] std::int64_t integer(std::string_view key) const {
    return std::get<std::int64_t>(value(key));
  }
  /// An integer whose range allows no negative value.
  [[nodiscard]] std::size_t size(std::string_view key) const {
    return static_cast<std::size_t>(integer(key));
  }
  [[nodiscard]] std::vector<std::size_t> sizes(std::string_view key) const;
  [[nodiscard]] double real(std::string_view key) const { return std::get<double>(value(key)); }
  [[nodiscard]] const std::string& text(std::string_view key) const {
    return std::get<std::string>(value(key));
  }

  /// Every key with its value, in the order of declaration.
  [[nodiscard]] const Overrides& values() const { return values_; }

 private:
  std::vector<Setting> declared_;
  std::string open_prefix_;
  Overrides values_;
};

}  // namespace peephole
