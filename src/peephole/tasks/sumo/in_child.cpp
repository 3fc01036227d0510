#include <libsumo/libtraci.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <chrono>
#include <csignal>
#include <exception>
#include <mutex>
#include <thread>

#include "peephole/tasks/sumo/program.h"
#include "peephole/tasks/sumo/simulation.h"

namespace peephole::sumo {
namespace {

using std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto kLongestStart = 60s;

/// libtraci talks through one current connection for the whole process.
std::mutex libtraci_mutex;

/// Holds two signals back from this thread while libtraci uses its socket. Ctrl-C would break off
/// a message halfway, so it waits. Writing to a dead child would end this process, so that signal
/// is dropped, and the write fails instead.
class HeldSignals {
 public:
  HeldSignals() {
    sigemptyset(&broken_pipe_);
    sigaddset(&broken_pipe_, SIGPIPE);
    sigset_t held = broken_pipe_;
    sigaddset(&held, SIGINT);
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  ~HeldSignals() {
    const timespec at_once{};
    sigtimedwait(&broken_pipe_, nullptr, &at_once);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;

 private:
  sigset_t broken_pipe_{};
  sigset_t before_{};
};

/// A port that stays bound, though not listened on, so that the system gives it to no one else
/// while the child starts. SUMO can still take it, as both sides allow the address to be reused.
class ReservedPort {
 public:
  ReservedPort()
      : socket_(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "open a socket")) {
    const int yes = 1;
    ::setsockopt(socket_.number(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    checked(::bind(socket_.number(), generic, size), "reserve a port for SUMO");
    checked(::getsockname(socket_.number(), generic, &size), "reserve a port for SUMO");
    number_ = ntohs(address.sin_port);
  }

  [[nodiscard]] int number() const { return number_; }

 private:
  Descriptor socket_;
  int number_ = 0;
};

std::vector<std::string> command(const std::vector<std::string>& options, int port) {
  std::vector<std::string> words = {"sumo", "--remote-port", std::to_string(port)};
  words.insert(words.end(), options.begin(), options.end());
  return words;
}

class InChild final : public Simulation {
 public:
  explicit InChild(const std::vector<std::string>& options)
      : program_(command(options, port_.number())) {
    const auto deadline = steady_clock::now() + kLongestStart;
    while (!connect()) {
      if (!program_.running() || steady_clock::now() > deadline) {
        fail("the sumo program did not start: {}", program_.output());
      }
      std::this_thread::sleep_for(5ms);
    }
  }

  ~InChild() override {
    try {
      if (program_.running()) ask([] { libtraci::Simulation::close(); });
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the child is killed either way
    }
  }

  void load(const std::vector<std::string>& options) override {
    ask([&] { libtraci::Simulation::load(options); });
    odometers_.clear();
  }

  Lane lane(const std::string& lane) override {
    Lane found;
    ask([&] {
      found.length = libtraci::Lane::getLength(lane);
      for (const auto& point : libtraci::Lane::getShape(lane).value) {
        found.shape.push_back({point.x, point.y});
      }
    });
    return found;
  }

  void add_route(const std::string& route, const std::vector<std::string>& edges) override {
    ask([&] { libtraci::Route::add(route, edges); });
  }

  /// With a subscription the odometers come with the answer to a step, saving a round trip each.
  void add_car(const std::string& car, const std::string& route) override {
    ask([&] {
      libtraci::Vehicle::add(car, route);
      libtraci::Vehicle::subscribe(car, {libsumo::VAR_DISTANCE});
    });
  }

  void remove_car(const std::string& car) override {
    ask([&] {
      libtraci::Vehicle::unsubscribe(car);
      libtraci::Vehicle::remove(car);
    });
  }

  void set_signal(const std::string& signal, const std::string& lights) override {
    ask([&] { libtraci::TrafficLight::setRedYellowGreenState(signal, lights); });
  }

  std::vector<std::string> step() override {
    std::vector<std::string> arrived;
    ask([&] {
      libtraci::Simulation::step();
      odometers_ = libtraci::Vehicle::getAllSubscriptionResults();
      arrived = libtraci::Simulation::getArrivedIDList();
    });
    return arrived;
  }

  std::optional<double> odometer(const std::string& car) override {
    const auto* metres =
        dynamic_cast<const libsumo::TraCIDouble*>(odometers_[car][libsumo::VAR_DISTANCE].get());
    if (metres == nullptr) fail("SUMO failed: it gave no distance for car {}", car);
    if (metres->value == libsumo::INVALID_DOUBLE_VALUE) return std::nullopt;
    return metres->value;
  }

 private:
  /// One attempt, because libtraci's own retries print to standard output and wait a second.
  bool connect() {
    const std::scoped_lock lock(libtraci_mutex);
    const HeldSignals held;
    try {
      libtraci::Simulation::init(port_.number(), 0, "127.0.0.1", label_);
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  template <typename Call>
  void ask(const Call& call) {
    const std::scoped_lock lock(libtraci_mutex);
    const HeldSignals held;
    try {
      libtraci::Simulation::switchConnection(label_);
      call();
    } catch (const std::exception& error) {
      fail("SUMO failed in its child process: {} {}", error.what(), program_.output());
    }
  }

  static std::string new_label() {
    const std::scoped_lock lock(libtraci_mutex);
    static std::size_t count = 0;
    return fmt::format("peephole{}", count++);
  }

  /// libtraci's name for the connection.
  std::string label_ = new_label();
  ReservedPort port_;
  Program program_;
  libsumo::SubscriptionResults odometers_;
};

}  // namespace

std::unique_ptr<Simulation> simulate_in_child(const std::vector<std::string>& options) {
  return std::make_unique<InChild>(options);
}

}  // namespace peephole::sumo
