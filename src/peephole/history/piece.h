#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace peephole {

/// A piece of one variable's past in the present episode. `audit` tests them in a log, and `found`
/// memory while it trains. All but kCell are read from a Register.
struct Piece {
  enum class Kind : std::uint8_t {
    /// The variable itself, as an input of the recurrent cell.
    kCell,
    /// Its value `lag` steps ago.
    kLag,
    /// Its first value.
    kFirst,
    /// Its last value other than its commonest, and the steps since then.
    kLast,
    kSince,
    /// Its total, or for a discrete variable the count of each value.
    kSum
  };

  Kind kind = Kind::kCell;
  /// A name, or the number of a value of the observation.
  std::string variable;
  /// 0 unless the kind is kLag.
  std::size_t lag = 0;

  /// As `parse_pieces` reads it: "lag(4,23)", "first(cue)". An awkward name is in double quotes.
  [[nodiscard]] std::string text() const;
  bool operator==(const Piece&) const = default;
};

/// "cell", "lag", "first", "last", "since" or "sum".
[[nodiscard]] std::string_view piece_name(Piece::Kind kind);
/// Throws for any other name.
[[nodiscard]] Piece::Kind piece_kind(std::string_view name);

/// The items of a list such as "0-3, lag(4,23), first(cue)", each without the spaces around it.
[[nodiscard]] std::vector<std::string> split_pieces(std::string_view list);
/// One such item. A bare name is its `cell`. Throws for anything else, with an example.
[[nodiscard]] Piece parse_piece(std::string_view text);
[[nodiscard]] std::vector<Piece> parse_pieces(std::string_view list);

}  // namespace peephole
