#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace peephole::pomdp {

/// A name, a number, a colon or a star. Its text is empty at the end of the file.
struct Word {
  std::string_view text;
  std::size_t line = 0;

  /// Whatever the letter case. `keyword` is in lower case.
  [[nodiscard]] bool is(std::string_view keyword) const;
  /// Nothing unless the whole word is a finite number.
  [[nodiscard]] std::optional<double> number() const;
  /// Nothing unless it is all digits. The greatest size if it has too many.
  [[nodiscard]] std::optional<std::size_t> whole() const;
  /// For a message: in quotes and cut short, or "the end of the file".
  [[nodiscard]] std::string quoted() const;
};

/// The words of a model's text, without its comments. A copy goes on from the same place.
class Words {
 public:
  Words(std::string_view text, std::string_view source);

  [[nodiscard]] const Word& peek() const { return next_; }
  Word take();
  /// Takes the next word if it is this one.
  bool accept(std::string_view keyword);
  /// Throws an Error that names the source and the line.
  [[noreturn]] void refuse(std::size_t line, std::string_view cause) const;

 private:
  std::string_view rest_;
  std::string_view source_;
  std::size_t line_ = 1;
  Word next_{"", 1};
};

}  // namespace peephole::pomdp
