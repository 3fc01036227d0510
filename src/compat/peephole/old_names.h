#pragma once

// The names of release 0.1 that have changed. With the forwarding headers in the folders beside
// this file, they keep programs written against it working. Peephole itself uses none of them.
// A data member cannot have an alias, so a released one keeps its name.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace peephole {

struct AblatedFeature;
struct Activations;
struct NetworkConfig;
struct Spaces;
struct StepInput;
enum class BackendPurpose : std::uint8_t;
class Backend;
class Communicator;
class EnvRunner;

using Engine = Backend;
using EngineMaker =
    std::function<std::unique_ptr<Backend>(const Spaces&, const NetworkConfig&, BackendPurpose)>;
using Peers = Communicator;
using Player = EnvRunner;
using Situation = StepInput;
using Withheld = AblatedFeature;

template <typename Purpose>
[[nodiscard]] auto make_engine(const Spaces& spaces, const NetworkConfig& config, Purpose purpose,
                               const EngineMaker& foreign) {
  return make_backend(spaces, config, purpose, foreign);
}

namespace pomdp {
struct Probabilities;
struct ProbabilityTable;
using Chances = Probabilities;
using ChanceTable = ProbabilityTable;
}  // namespace pomdp

}  // namespace peephole

/// Each `OfName<Name>` is a base of the class Name, and holds its old member names.
namespace peephole::old_names {

/// By default, each name of a renamed virtual function calls the other, so a subclass may override
/// either. Called from the new name, this tries the old one, and `neither` if that leads back.
template <typename Old, typename Neither>
auto by_old_name(const void* object, const Old& old, const Neither& neither) {
  thread_local const void* asked = nullptr;
  if (asked == object) return neither();
  const struct Restore {
    const void* before;
    ~Restore() { asked = before; }
  } restore{std::exchange(asked, object)};
  return old();
}

template <typename Self>
class OfEnv {
 public:
  [[nodiscard]] virtual std::size_t copies() const {
    return static_cast<const Self*>(this)->num_envs();
  }

 protected:
  ~OfEnv() = default;
  [[nodiscard]] std::size_t default_num_envs() const {
    return by_old_name(
        this, [&] { return copies(); },
        []() -> std::size_t { throw std::logic_error("an Env must override num_envs()"); });
  }
};

template <typename Self>
class OfCommunicator {
 public:
  virtual void sum(std::span<float> values) const { self().all_reduce(values); }
  virtual void sum(std::span<double> values) const { self().all_reduce(values); }
  [[nodiscard]] std::vector<double> gathered(std::span<const double> own) const {
    return self().all_gather(own);
  }
  [[nodiscard]] std::string leaders(std::string text) const {
    return self().broadcast_text(std::move(text));
  }

 protected:
  ~OfCommunicator() = default;
  template <typename T>
  void default_all_reduce(std::span<T> values) const {
    by_old_name(this, [&] { sum(values); }, [] {});
  }

 private:
  [[nodiscard]] const Self& self() const { return *static_cast<const Self*>(this); }
};

template <typename Self, typename Features = std::vector<AblatedFeature>>
class OfBackend {
 public:
  using Insides = Activations;

  virtual void withhold(Features features) {
    static_cast<Self*>(this)->ablate(std::move(features));
  }

 protected:
  ~OfBackend() = default;
  template <typename Neither>
  void default_ablate(const Features& features, const Neither& neither) {
    by_old_name(this, [&] { withhold(features); }, neither);
  }
};

template <typename Self, typename Features = std::vector<AblatedFeature>>
class OfActor {
 public:
  void withhold(Features features) { static_cast<Self*>(this)->ablate(std::move(features)); }
};

template <typename Self>
class OfEnvRunner : public OfActor<Self> {
 public:
  [[nodiscard]] std::size_t copies() const { return static_cast<const Self*>(this)->num_envs(); }
  [[nodiscard]] auto situation() const { return static_cast<const Self*>(this)->step_input(); }
};

template <typename Self>
class OfPolicy {
 public:
  [[nodiscard]] auto engine(BackendPurpose purpose) const {
    return static_cast<const Self*>(this)->backend(purpose);
  }
};

}  // namespace peephole::old_names
