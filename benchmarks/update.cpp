// One PPO update of 32 sequences of 32 steps on one thread, beside the matrix products of its LSTM
// alone. The arguments are the LSTM's width and the number of inputs.
#include <benchmark/benchmark.h>
#include <omp.h>
#include <oneapi/dnnl/dnnl.h>

#include "peephole/nn/kernels/gemm.h"
#include "peephole/policy/network.h"
#include "peephole/ppo/learner.h"

namespace peephole {
namespace {

using Form = nn::Gemm::Form;

constexpr std::size_t kSequences = 32;
constexpr std::size_t kSteps = 32;
constexpr std::size_t kRows = kSequences * kSteps;

void randomize(std::span<float> values) {
  Random random;
  for (float& value : values) value = static_cast<float>(random.uniform(-1, 1));
}

/// Gathering, encoding, forward, heads, loss, backward, clipping, Adam and packing the weights.
void whole_update(benchmark::State& state, const char* precision) {
  if (std::string_view(precision) == "bf16" && !nn::supports(nn::Precision::kBf16)) {
    state.SkipWithError("this processor has no bf16");
    return;
  }
  std::vector<Setting> declared = network_settings();
  for (const Setting& setting : ppo_settings()) declared.push_back(setting);
  Settings settings(declared);
  settings.set({{"memory", "full"},
                {"net.memory", state.range(0)},
                {"net.head", Integers{}},
                {"net.precision", precision},
                {"ppo.envs", std::int64_t{kSequences}},
                {"ppo.horizon", std::int64_t{kSteps}},
                {"ppo.sequence", std::int64_t{kSteps}},
                {"ppo.minibatch", std::int64_t{kRows}},
                {"ppo.epochs", 1},
                {"ppo.learning_rate", 1e-5}});
  const auto inputs = static_cast<std::size_t>(state.range(1));
  const Spaces spaces{{Part::box(std::vector<float>(inputs, -1), std::vector<float>(inputs, 1))},
                      Part::discrete(2)};
  const PpoConfig config(settings);
  Policy policy(spaces, settings, 0);
  Rollout rollout(spaces, config, Network(spaces, policy.config()).state_width());
  randomize(rollout.observations.values());
  randomize(rollout.advantages);
  randomize(rollout.returns);
  std::ranges::fill(rollout.valid, 1);
  std::ranges::fill(rollout.log_probabilities, -0.7F);
  for (std::size_t row = 0; row < kRows; row += 50) rollout.starts[row] = 1;

  Learner learner(policy, config, rollout, 1);
  Random random;
  learner.update(rollout, 0, random);
  while (state.KeepRunning()) learner.update(rollout, 0, random);
}

/// A product on the same buffers every time, with nothing between calls. Weights are packed once.
class BareGemm {
 public:
  BareGemm(Form form, std::size_t rows, std::size_t inner, std::size_t columns)
      : form_(form),
        product_(form, nn::Precision::kF32),
        left_(form == Form::kLeftTransposed ? Table<float>(inner, rows)
                                            : Table<float>(rows, inner)),
        right_(inner, columns),
        result_(rows, columns) {
    randomize(left_.values());
    randomize(right_.values());
  }

  void run(bool sgemm) {
    const bool of_weights = form_ == Form::kLeftTransposed;
    if (!sgemm) {
      product_(left_, right_, result_, of_weights ? std::nullopt : std::optional<std::uint64_t>(1));
      return;
    }
    const auto size = [](std::size_t count) { return static_cast<dnnl_dim_t>(count); };
    dnnl_sgemm(of_weights ? 'T' : 'N', 'N', size(result_.rows()), size(result_.columns()),
               size(right_.rows()), 1, left_.values().data(), size(left_.columns()),
               right_.values().data(), size(right_.columns()), 0, result_.values().data(),
               size(result_.columns()));
  }

 private:
  Form form_;
  nn::Gemm product_;
  Table<float> left_, right_, result_;
};

/// Through our Gemm or oneDNN's sgemm; the faster of the two is the limit.
void bare_products(benchmark::State& state, bool sgemm) {
  omp_set_num_threads(1);
  const auto width = static_cast<std::size_t>(state.range(0));
  const auto inputs = static_cast<std::size_t>(state.range(1));
  BareGemm input(Form::kPlain, kRows, inputs, 4 * width);
  BareGemm forward(Form::kPlain, kSequences, width, 4 * width);
  BareGemm backward(Form::kPlain, kSequences, 4 * width, width);
  BareGemm hidden_weights(Form::kLeftTransposed, width, kRows, 4 * width);
  BareGemm input_weights(Form::kLeftTransposed, inputs, kRows, 4 * width);
  const auto all = [&] {
    input.run(sgemm);
    for (std::size_t step = 0; step < kSteps; ++step) forward.run(sgemm);
    for (std::size_t step = 1; step < kSteps; ++step) backward.run(sgemm);
    hidden_weights.run(sgemm);
    input_weights.run(sgemm);
  };
  all();
  while (state.KeepRunning()) all();
}

void sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Args({64, 64})->Args({128, 2})->Args({128, 128})->Args({256, 256});
  benchmark->Unit(benchmark::kMillisecond)->UseRealTime();
}

BENCHMARK_CAPTURE(whole_update, f32, "f32")->Apply(sizes);
BENCHMARK_CAPTURE(whole_update, bf16, "bf16")->Apply(sizes);
BENCHMARK_CAPTURE(bare_products, gemm, false)->Apply(sizes);
BENCHMARK_CAPTURE(bare_products, sgemm, true)->Apply(sizes);

}  // namespace
}  // namespace peephole
