#include "peephole/run/remembers.h"

#include <fmt/format.h>

#include <algorithm>

namespace peephole {
namespace {

std::string meaning_of(const Piece& piece, const InputVariable& input) {
  const std::string& name = piece.variable;
  switch (piece.kind) {
    case Piece::Kind::kLag:
      return fmt::format("the value of {} {} step{} ago", name, piece.lag,
                         piece.lag == 1 ? "" : "s");
    case Piece::Kind::kFirst:
      return fmt::format("the first value of {} in the episode", name);
    case Piece::Kind::kLast:
      return fmt::format("the last value of {} other than its commonest", name);
    case Piece::Kind::kSince:
      return fmt::format("the steps since {} last differed from its commonest value", name);
    case Piece::Kind::kSum:
      return fmt::format("the {} of {} in the episode",
                         input.levels > 0 ? "count of each value" : "total", name);
    default:
      return fmt::format("{} as an input of the recurrent cell", name);
  }
}

}  // namespace

std::vector<RememberedPiece> remembers(const Policy& policy) {
  std::vector<RememberedPiece> pieces;
  for (const Remembered& held : policy.slots().remembered()) {
    const InputVariable& input = policy.slots().variables()[held.variable];
    pieces.push_back({.variable = held.piece.variable,
                      .index = input.delayed() ? std::nullopt : std::optional(input.element),
                      .piece = std::string(piece_name(held.piece.kind)),
                      .lag = held.piece.lag,
                      .steps = held.steps,
                      .text = held.piece.text(),
                      .meaning = meaning_of(held.piece, input)});
  }
  return pieces;
}

std::vector<std::string> describe_changes(std::span<const RememberedPiece> before,
                                          std::span<const RememberedPiece> after,
                                          std::uint64_t steps) {
  std::vector<std::string> lines;
  for (const RememberedPiece& piece : before) {
    if (std::ranges::count(after, piece) > 0) continue;
    lines.push_back(fmt::format("Step {}: no longer remembers {}, which the policy did not use.",
                                fmt::group_digits(steps), piece.text));
  }
  for (const RememberedPiece& piece : after) {
    if (std::ranges::count(before, piece) > 0) continue;
    lines.push_back(fmt::format("Step {}: now remembers {}, {}.", fmt::group_digits(steps),
                                piece.text, piece.meaning));
  }
  return lines;
}

}  // namespace peephole
