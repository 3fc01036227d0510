// The only file that knows oneDNN, and the difference between its versions 2 and 3.
#include "peephole/nn/kernels/gemm.h"

#include <omp.h>

#include <array>
#include <csignal>
#include <oneapi/dnnl/dnnl.hpp>

#include "peephole/nn/kernels/elementwise.h"

namespace peephole::nn {
namespace {

using Descriptor = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;

/// Our threads each take a share of the batch, so oneDNN must start none of its own. OpenMP keeps
/// this count for each thread, and other code on this one, such as PyTorch, gets its own back.
class OneThread {
 public:
  OneThread() { omp_set_num_threads(1); }
  ~OneThread() { omp_set_num_threads(before_); }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;

 private:
  int before_ = omp_get_max_threads();
};

/// On long sums, oneDNN 2 points the stack at a buffer on the heap, and a signal's handler would
/// write over what lies below that. It begins at about 85 terms with AVX-512, and 500 with AVX2.
class SignalsWait {
 public:
  explicit SignalsWait(std::size_t terms) : blocks_(DNNL_VERSION_MAJOR < 3 && terms > 64) {
    if (!blocks_) return;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  ~SignalsWait() {
    if (blocks_) pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }
  SignalsWait(const SignalsWait&) = delete;
  SignalsWait& operator=(const SignalsWait&) = delete;

 private:
  bool blocks_;
  sigset_t before_;
};

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

Descriptor describe(std::size_t rows, std::size_t columns, Type type, Tag tag) {
  return {
      {static_cast<dnnl::memory::dim>(rows), static_cast<dnnl::memory::dim>(columns)}, type, tag};
}

/// Threads share primitives through oneDNN's cache, so each user brings its own scratchpad.
dnnl::primitive_attr own_scratchpad() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

dnnl::matmul::primitive_desc describe_product(const Descriptor& left, const Descriptor& right,
                                              const Descriptor& result, bool adds = false) {
  dnnl::primitive_attr attributes = own_scratchpad();
  if (adds) {
    dnnl::post_ops sum;
    sum.append_sum();
    attributes.set_post_ops(sum);
  }
#if DNNL_VERSION_MAJOR >= 3
  return {engine(), left, right, result, attributes};
#else
  return {dnnl::matmul::desc(left, right, result), attributes, engine()};
#endif
}

void point_at(const dnnl::memory& memory, const void* data) {
  memory.set_data_handle(const_cast<void*>(data));  // oneDNN has no read-only handle
}

struct Shape {
  std::size_t rows;
  std::size_t inner;
  std::size_t columns;
  bool packed;
  bool adds;
  bool operator==(const Shape&) const = default;
};

/// Where there is nothing to pack ahead (a gradient of weights, or a single column), oneDNN's
/// sgemm is up to a third quicker than its matmul primitive.
void multiply_unpacked(const Shape& shape, Gemm::Form form, Matrix<const float> left,
                       Matrix<const float> right, Matrix<float> result) {
  const auto size = [](std::size_t count) { return static_cast<dnnl_dim_t>(count); };
  dnnl::error::wrap_c_api(
      dnnl_sgemm(form == Gemm::Form::kLeftTransposed ? 'T' : 'N',
                 form == Gemm::Form::kRightTransposed ? 'T' : 'N', size(shape.rows),
                 size(shape.columns), size(shape.inner), 1, left.data(), size(left.stride()),
                 right.data(), size(right.stride()), shape.adds ? 1 : 0, result.data(),
                 size(result.stride())),
      "oneDNN could not run a matrix product");
}

bool is_small(const Shape& shape, Gemm::Form form) {
  constexpr std::size_t kMostWeights = std::size_t{128} * 512;
  // On longer sums, which are a convolution's gradients, oneDNN's copy of the left factor pays.
  constexpr std::size_t kMostTerms = 2048;
  return form == Gemm::Form::kLeftTransposed
             ? shape.rows * shape.columns <= kMostWeights && shape.inner <= kMostTerms
             : shape.inner * shape.columns <= kMostWeights;
}

}  // namespace

bool supports(Precision precision) {
  if (precision == Precision::kF32) return true;
  try {
    const Descriptor factor = describe(16, 16, Type::bf16, Tag::ab);
    describe_product(factor, factor, describe(16, 16, Type::f32, Tag::ab));
    return true;
  } catch (const dnnl::error&) {
    return false;
  }
}

class Gemm::Plan {
 public:
  Plan(const Shape& shape, Form form, Precision precision)
      : shape_(shape), rounds_(precision == Precision::kBf16), stream_(engine()) {
    const Type type = rounds_ ? Type::bf16 : Type::f32;
    const Tag left_tag = form == Form::kLeftTransposed ? Tag::ba : Tag::ab;
    const Tag right_tag = form == Form::kRightTransposed ? Tag::ba : Tag::ab;
    const auto plan = describe_product(
        describe(shape.rows, shape.inner, type, left_tag),
        describe(shape.inner, shape.columns, type, shape.packed ? Tag::any : right_tag),
        describe(shape.rows, shape.columns, Type::f32, Tag::ab), shape.adds);
    multiply_ = dnnl::matmul(plan);
    left_ = {plan.src_desc(), engine(), rounds_ ? DNNL_MEMORY_ALLOCATE : nullptr};
    right_ = {plan.weights_desc(), engine(),
              rounds_ || shape.packed ? DNNL_MEMORY_ALLOCATE : nullptr};
    result_ = {plan.dst_desc(), engine(), nullptr};
    scratchpad_ = {plan.scratchpad_desc(), engine()};
    if (!shape.packed) return;
    unpacked_ = {describe(shape.inner, shape.columns, Type::f32, right_tag), engine(), nullptr};
    const dnnl::reorder::primitive_desc packing(unpacked_, right_, own_scratchpad());
    pack_ = dnnl::reorder(packing);
    pack_scratchpad_ = {packing.scratchpad_desc(), engine()};
  }

  [[nodiscard]] const Shape& shape() const { return shape_; }

  void run(Matrix<const float> left, Matrix<const float> right, Matrix<float> result,
           std::optional<std::uint64_t> right_version) {
    offer(left, left_);
    if (!right_version) {
      offer(right, right_);
    } else if (right_version != packed_version_) {
      point_at(unpacked_, right.data());
      execute<3>(pack_, {{{DNNL_ARG_FROM, unpacked_.get()},
                          {DNNL_ARG_TO, right_.get()},
                          {DNNL_ARG_SCRATCHPAD, pack_scratchpad_.get()}}});
      packed_version_ = right_version;
    }
    point_at(result_, result.data());
    execute<4>(multiply_, {{{DNNL_ARG_SRC, left_.get()},
                            {DNNL_ARG_WEIGHTS, right_.get()},
                            {DNNL_ARG_DST, result_.get()},
                            {DNNL_ARG_SCRATCHPAD, scratchpad_.get()}}});
  }

 private:
  void offer(Matrix<const float> factor, const dnnl::memory& memory) const {
    const std::span<const float> values = factor.values();
    if (rounds_) {
      round_to_bf16(values, {static_cast<std::uint16_t*>(memory.get_data_handle()), values.size()});
    } else {
      point_at(memory, values.data());
    }
  }

  /// The C call, because the C++ one builds a hash map of the arguments first.
  template <std::size_t kCount>
  void execute(const dnnl::primitive& primitive,
               const std::array<dnnl_exec_arg_t, kCount>& arguments) const {
    dnnl::error::wrap_c_api(
        dnnl_primitive_execute(primitive.get(), stream_.get(), kCount, arguments.data()),
        "oneDNN could not run a matrix product");
  }

  Shape shape_;
  bool rounds_;
  dnnl::stream stream_;
  dnnl::primitive multiply_, pack_;
  dnnl::memory left_, right_, result_, scratchpad_, unpacked_, pack_scratchpad_;
  std::optional<std::uint64_t> packed_version_;
};

Gemm::Gemm(Form form, Precision precision, bool adds)
    : form_(form), precision_(precision), adds_(adds) {}
Gemm::Gemm(Gemm&& other) noexcept = default;
Gemm& Gemm::operator=(Gemm&& other) noexcept = default;
Gemm::~Gemm() = default;

void Gemm::operator()(const Matrix<const float>& left, const Matrix<const float>& right,
                      const Matrix<float>& result, std::optional<std::uint64_t> right_version,
                      const Epilogue& after) {
  const Shape shape{result.rows(), form_ == Form::kLeftTransposed ? left.rows() : left.columns(),
                    result.columns(), right_version.has_value(), adds_};
  assert(left.rows() * left.columns() == shape.rows * shape.inner);
  assert(right.rows() * right.columns() == shape.inner * shape.columns);
  assert(result.stride() == result.columns());
  if (precision_ == Precision::kF32 && is_small(shape, form_)) {
    const auto factor = [&](const Matrix<const float>& matrix, Form transposes) {
      return form_ == transposes ? Strided::of(matrix).transposed() : Strided::of(matrix);
    };
    small_(factor(left, Form::kLeftTransposed), factor(right, Form::kRightTransposed), result,
           adds_, right_version, after);
    return;
  }
  const OneThread one_thread;
  const SignalsWait signals_wait(shape.inner);
  if (precision_ == Precision::kF32 && (!shape.packed || shape.columns == 1)) {
    multiply_unpacked(shape, form_, left, right, result);
  } else {
    if (!plan_ || plan_->shape() != shape) plan_ = std::make_unique<Plan>(shape, form_, precision_);
    plan_->run(left, right, result, right_version);
  }
  after.apply(result);
}

}  // namespace peephole::nn
