#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "peephole/history/register.h"
#include "peephole/policy/encoder.h"
#include "peephole/policy/input_variable.h"

namespace peephole {

/// A piece of the past that a policy remembers.
struct Remembered {
  /// With the variable's name, for people.
  Piece piece;
  /// Its place among the `input_variables`.
  std::size_t variable = 0;
  /// The run's steps when it was admitted.
  std::uint64_t steps = 0;
  /// Whether the user named it, in which case it is never released.
  bool named = false;
  /// The slots that it takes: none if it is a `cell` that the network reads anyway.
  std::size_t first_slot = 0;
  std::size_t slots = 0;
  /// As in its variable's Register.
  float usual = 0;
  float origin = 0;
  /// A real first or last value, a total, or the square root of the steps since, is read as (value
  /// - centre) * scale.
  float centre = 0;
  float scale = 1;

  /// Writes what the network reads of it, from a state of its variable's register. 0 is blank.
  void write(const InputVariable& input, const Register& kept, std::span<const float> state,
             const Normalizer& normalizer, std::span<float> features) const;
  /// How many pushes of the register it goes back.
  [[nodiscard]] std::size_t delay(const InputVariable& input) const {
    return piece.lag - (piece.lag > 0 && input.delayed() ? 1 : 0);
  }
  bool operator==(const Remembered&) const = default;
};

/// A fixed number of inputs to the network, and the pieces of the past that now fill them.
///
/// The pieces of one variable share a Register. The registers lie one after another at the start of
/// a state of fixed width, so their places change when a piece comes or goes.
class Slots {
 public:
  struct Track {
    std::size_t variable;
    Register kept;
    /// Of its state.
    std::size_t offset;
  };

  Slots(const Spaces& spaces, const NetworkSpec& spec);

  [[nodiscard]] const std::vector<InputVariable>& variables() const { return variables_; }
  /// In the order of their admission.
  [[nodiscard]] const std::vector<Remembered>& remembered() const { return remembered_; }
  [[nodiscard]] const std::vector<Track>& tracks() const { return tracks_; }
  [[nodiscard]] const Track& track_of(std::size_t variable) const;
  /// Whether the cell reads this variable with no slot.
  [[nodiscard]] bool read_anyway(std::size_t variable) const { return read_anyway_[variable]; }
  /// Whether the reserve holds the whole observation, which the network then reads.
  [[nodiscard]] bool reads_all() const { return reads_all_; }
  /// The slots that are not the reserve.
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  /// The first feature of a variable, or the first slot of a piece, as an AblatedFeature
  /// counts them.
  [[nodiscard]] std::size_t feature_of(std::size_t variable) const { return features_[variable]; }
  [[nodiscard]] std::size_t feature_of(const Remembered& piece) const {
    return features_.back() + piece.first_slot;
  }
  /// The slots up to the last that is filled, and at least one if there are any. The network
  /// multiplies only these.
  [[nodiscard]] std::size_t used() const { return reads_all_ ? capacity_ + reserve_ : used_; }
  /// The same without the reserve.
  [[nodiscard]] std::size_t used_by_pieces() const { return used_; }
  [[nodiscard]] std::size_t state_width() const { return state_width_; }

  [[nodiscard]] std::size_t slots_for(const Remembered& piece) const;
  /// Gives the piece the first free slots. Returns false, and changes nothing, if it has no room.
  bool admit(Remembered piece);
  void release(std::size_t place);
  /// Has no effect without a reserve.
  void set_reads_all(bool all) { reads_all_ = all && reserve_ > 0; }
  /// Throws unless each piece lies in slots of its own, and the registers fit the state.
  void assign(std::vector<Remembered> pieces);

  /// Takes one step of each row, and writes `used` features for it.
  void advance(const Inputs& inputs, const Normalizer& normalizer, Matrix<float> state,
               Matrix<float> features) const;

  [[nodiscard]] std::string to_json() const;
  void assign_json(std::string_view text);

 private:
  [[nodiscard]] std::vector<Track> lay_out(std::span<const Remembered> pieces) const;
  void write_reserve(Matrix<const float> observations, const Normalizer& normalizer,
                     Matrix<float> features) const;

  std::vector<InputVariable> variables_;
  std::vector<bool> read_anyway_;
  std::vector<std::size_t> features_{0};
  std::size_t capacity_;
  std::size_t reserve_;
  bool reads_all_ = false;
  std::size_t max_lag_;
  std::size_t state_width_;
  std::vector<Remembered> remembered_;
  std::vector<Track> tracks_;
  std::size_t used_ = 0;
};

}  // namespace peephole
