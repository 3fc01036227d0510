#include "errors.h"
#include "runtime.h"

namespace peephole::python {
namespace {

/// It calls mpi4py's compiled methods and no Python code, so no signal's handler runs inside.
class MpiCommunicator final : public Communicator {
 public:
  explicit MpiCommunicator(const nb::object& communicator)
      : all_reduce_(share(communicator.attr("Allreduce"))),
        broadcast_(share(communicator.attr("Bcast"))),
        in_place_(share(nb::module_::import_("mpi4py.MPI").attr("IN_PLACE"))),
        rank_(nb::cast<std::size_t>(communicator.attr("rank"))),
        size_(nb::cast<std::size_t>(communicator.attr("size"))) {}

  [[nodiscard]] std::size_t rank() const override { return rank_; }
  [[nodiscard]] std::size_t size() const override { return size_; }

  void all_reduce(std::span<float> values) const override { add_up(values, "f"); }
  void all_reduce(std::span<double> values) const override { add_up(values, "d"); }
  void broadcast(std::span<std::byte> bytes) const override {
    call_out("MPI", [&] { (*broadcast_)(message(bytes, "B")); });
  }

 private:
  template <typename T>
  void add_up(std::span<T> values, const char* type) const {
    call_out("MPI",
             [&] { (*all_reduce_)(*in_place_, message(std::as_writable_bytes(values), type)); });
  }

  static nb::tuple message(std::span<std::byte> bytes, const char* type) {
    auto* data = reinterpret_cast<char*>(bytes.data());
    return nb::make_tuple(nb::steal(PyMemoryView_FromMemory(data, std::ssize(bytes), PyBUF_WRITE)),
                          type);
  }

  SharedObject all_reduce_, broadcast_, in_place_;
  std::size_t rank_, size_;
};

}  // namespace

std::shared_ptr<const Communicator> mpi_communicator(const nb::object& communicator) {
  if (communicator.is_none()) return std::make_shared<Communicator>();
  return std::make_shared<MpiCommunicator>(communicator);
}

}  // namespace peephole::python
