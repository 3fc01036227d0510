#include "peephole/ppo/found/screen.h"

#include <cmath>
#include <functional>
#include <numeric>

#include "peephole/core/threads.h"
#include "peephole/nn/kernels/denormals.h"

namespace peephole::found {
namespace {

/// A block's first rows test each present value and its magnitude for the critic.
constexpr std::size_t kValueRows = 2;
/// The mean magnitude of a standard normal value.
constexpr float kUsualMagnitude = 0.8F;
/// The policy's tests follow, in order: kTotals, kTraces, and each delay from 0.
constexpr std::size_t kFirstTrace = kTotals.size();
constexpr std::size_t kFirstDelay = kFirstTrace + kTraces.size();
constexpr std::size_t kBlockFeatures = 256;
constexpr std::size_t kStretch = 128;
/// Totals change slowly, so they are read only once in this many steps.
constexpr std::size_t kRun = 8;
constexpr double kNominationBar = 2;

/// What a piece must lead a simpler one by, in standard deviations, or in fifths of a large score.
/// Lags are also the most numerous.
double handicap(const Candidate& candidate) {
  using enum Piece::Kind;
  if (candidate.kind == kCell)
    return candidate.trace == 0 && candidate.form != Signals::kValueForm ? 0 : 0.5;
  if (candidate.kind == kFirst) return 0.25;
  return candidate.kind == kLag ? 1.25 : 0.75;
}

/// A chi-squared statistic as a normal deviate (Wilson and Hilferty).
double deviate(double statistic, double freedom) {
  const double variance = 2 / (9 * freedom);
  return (std::cbrt(statistic / freedom) - 1 + variance) / std::sqrt(variance);
}

/// Some steps of one environment.
struct Stretch {
  std::size_t env;
  std::size_t step;
  std::size_t row;
  std::span<const std::uint32_t> ages;
};

}  // namespace

struct Screen::Block {
  std::size_t first;
  std::size_t count;
  /// A row for each test and column of the signals, and a column for each feature.
  Table<float> sums, squares;
  std::vector<Candidate> best;
};

/// One thread's scratch space.
class Screen::Worker {
 public:
  explicit Worker(const Histories& histories) : histories_(&histories) {}

  void add(Block& block, const Rollout& rollout, const Signals& signals) {
    const std::size_t offset = histories_->offset(block.first);
    for (std::size_t env = 0; env < rollout.starts.size() / rollout.horizon; ++env) {
      const auto totals = histories_->totals(env).subspan(
          offset, histories_->offset(block.first + block.count) - offset);
      totals_.assign(totals.begin(), totals.end());
      for (std::size_t step = 0; step < rollout.horizon; step += kStretch) {
        const std::size_t row = (env * rollout.horizon) + step;
        add(block,
            {env, step, row,
             histories_->ages().subspan(row, std::min(kStretch, rollout.horizon - step))},
            signals);
      }
    }
  }

 private:
  void add(Block& block, const Stretch& stretch, const Signals& signals) {
    const std::size_t before = std::min<std::size_t>(histories_->lags(), stretch.ages[0]);
    const std::size_t delays =
        1 + std::min<std::size_t>(histories_->lags(), std::ranges::max(stretch.ages));
    transpose(stretch, signals);
    find_runs(stretch);
    read(block, stretch, before);
    shift(stretch, before, delays);
    const std::size_t columns = signals_.rows();
    products_.reshape(kValueRows + ((kFirstDelay + delays) * columns), features_.columns());
    multiply_errors(features_.view().slice_rows(before, stretch.ages.size()),
                    signals.adjusted(Signals::kValueForm)
                        .slice_rows(stretch.row, stretch.ages.size())
                        .values());
    for (std::size_t total = 0; total < kTotals.size(); ++total)
      multiply_(run_signals_, run_features_.at(total),
                products_.view().slice_rows(kValueRows + (total * columns), columns));
    multiply_(shifted_, features_,
              products_.view().slice_rows(kValueRows + (kFirstTrace * columns), shifted_.rows()));
    const std::span<const float> products = products_.values();
    const std::span<float> sums = block.sums.values();
    const std::span<float> squares = block.squares.values();
    for (std::size_t i = 0; i < products.size(); ++i) {
      sums[i] += products[i];
      squares[i] += products[i] * products[i];
    }
  }

  void multiply_errors(Matrix<const float> features, std::span<const float> errors) {
    const std::span<float> plain = products_[0];
    const std::span<float> magnitudes = products_[1];
    std::fill_n(products_.values().begin(), kValueRows * plain.size(), 0.0F);
    for (std::size_t t = 0; t < errors.size(); ++t) {
      const float error = errors[t];
      const std::span<const float> row = features[t];
      for (std::size_t f = 0; f < row.size(); ++f) {
        plain[f] += error * row[f];
        magnitudes[f] += error * (std::abs(row[f]) - kUsualMagnitude);
      }
    }
  }

  void transpose(const Stretch& stretch, const Signals& signals) {
    signals_.reshape(Signals::kPolicyForms * signals.directions(), stretch.ages.size());
    for (std::size_t column = 0; column < signals_.rows(); ++column) {
      const Matrix<const float> signal = signals.adjusted(column / signals.directions());
      const std::size_t direction = column % signals.directions();
      for (std::size_t t = 0; t < stretch.ages.size(); ++t)
        signals_[column][t] = signal[stretch.row + t][direction];
    }
  }

  /// A run's totals are those of its first step: later ones would hold the actions that are tested.
  void find_runs(const Stretch& stretch) {
    runs_.clear();
    for (std::size_t t = 0; t < stretch.ages.size(); ++t) {
      if (t == 0 || stretch.ages[t] == 0 || t == runs_.back() + kRun) runs_.push_back(t);
    }
    run_signals_.reshape(signals_.rows(), runs_.size());
    runs_.push_back(stretch.ages.size());
    for (std::size_t column = 0; column < signals_.rows(); ++column) {
      const float* const signal = signals_[column].data();
      for (std::size_t run = 0; run + 1 < runs_.size(); ++run)
        run_signals_[column][run] =
            std::accumulate(signal + runs_[run], signal + runs_[run + 1], 0.0F);
    }
  }

  /// The block's features from `before` steps before the stretch, and its totals at each run.
  void read(const Block& block, const Stretch& stretch, std::size_t before) {
    features_.reshape(before + stretch.ages.size(), block.sums.columns());
    for (Table<float>& table : run_features_) table.reshape(runs_.size() - 1, features_.columns());
    stored_.resize(block.count);
    const std::vector<InputVariable>& inputs = histories_->variables();
    const std::size_t feature = histories_->feature(block.first);
    const std::size_t offset = histories_->offset(block.first);
    for (std::size_t row = 0, run = 0; row < features_.rows(); ++row) {
      const auto t = static_cast<std::ptrdiff_t>(row - before);
      const bool start = t < 0 ? stretch.ages[0] + t == 0 : stretch.ages[t] == 0;
      histories_->values(stretch.env, static_cast<std::ptrdiff_t>(stretch.step) + t, block.first,
                         stored_);
      const std::span<float> features = features_[row];
      if (start) std::ranges::fill(features, 0.0F);
      if (start && t >= 0) std::ranges::fill(totals_, 0.0F);
      for (std::size_t variable = block.first; variable < block.first + block.count; ++variable) {
        if (start && inputs[variable].delayed()) break;
        const float value = stored_[variable - block.first];
        histories_->encode(variable, value,
                           features.subspan(histories_->feature(variable) - feature));
        if (t >= 0)
          histories_->kept(variable).push_totals(
              std::span(totals_).subspan(histories_->offset(variable) - offset), value);
      }
      if (row == before + runs_[run]) read_totals(block, run++);
    }
  }

  void read_totals(const Block& block, std::size_t run) {
    const std::size_t feature = histories_->feature(block.first);
    const std::size_t offset = histories_->offset(block.first);
    for (std::size_t total = 0; total < kTotals.size(); ++total) {
      const Piece::Kind kind = kTotals.at(total);
      const bool only_sparse = kind == Piece::Kind::kLast || kind == Piece::Kind::kSince;
      const std::span<float> features = run_features_.at(total)[run];
      if (only_sparse) std::ranges::fill(features, 0.0F);
      for (std::size_t variable = block.first; variable < block.first + block.count; ++variable) {
        if (only_sparse && !histories_->sparse(variable)) continue;
        const Register& kept = histories_->kept(variable);
        histories_->encode(
            variable, kept, std::span(totals_).subspan(histories_->offset(variable) - offset), kind,
            0, features.subspan(histories_->feature(variable) - feature, kept.sums()));
      }
    }
  }

  /// For each trace and delay, what each row of the features is to be multiplied by.
  void shift(const Stretch& stretch, std::size_t before, std::size_t delays) {
    const std::size_t steps = stretch.ages.size();
    shifted_.reshape((kTraces.size() + delays) * signals_.rows(), before + steps);
    std::size_t next = 0;
    for (const float trace : kTraces) {
      for (std::size_t column = 0; column < signals_.rows(); ++column) {
        const std::span<float> row = shifted_[next++];
        float sum = 0;
        for (std::size_t t = steps; t-- > 0;) {
          row[before + t] = sum += signals_[column][t];
          sum *= stretch.ages[t] == 0 ? 0 : trace;
        }
        for (std::size_t back = before; back-- > 0; sum *= trace) row[back] = sum;
      }
    }
    std::ranges::fill(shifted_.values().subspan(next * shifted_.columns()), 0.0F);
    for (std::uint32_t delay = 0; delay < delays; ++delay) {
      for (std::size_t column = 0; column < signals_.rows(); ++column) {
        const std::span<float> row = shifted_[next++];
        const std::span<const float> signal = signals_[column];
        for (std::size_t t = delay > before ? delay - before : 0; t < steps; ++t) {
          const float value = signal[t];
          row[before + t - delay] = stretch.ages[t] >= delay ? value : 0;
        }
      }
    }
  }

  const Histories* histories_;
  std::vector<float> totals_, stored_;
  /// The first step of each run, and then the end.
  std::vector<std::size_t> runs_;
  Table<float> signals_, run_signals_, features_, shifted_, products_;
  std::array<Table<float>, kTotals.size()> run_features_;
  nn::Gemm multiply_{nn::Gemm::Form::kPlain, nn::Precision::kF32};
};

Screen::Screen(const Policy& policy, const Histories& histories, std::size_t directions)
    : slots_(&policy.slots()), histories_(&histories), directions_(directions) {
  const std::vector<InputVariable>& inputs = histories.variables();
  const auto fits = [&](std::size_t variable) {
    return inputs[variable].width() <= policy.slots().capacity();
  };
  for (std::size_t first = 0, end = 1; first < inputs.size(); first = end++) {
    if (!fits(first)) continue;
    while (end < inputs.size() && fits(end) &&
           histories.feature(end + 1) - histories.feature(first) <= kBlockFeatures)
      ++end;
    const Table<float> zeros(kValueRows + ((kFirstDelay + histories.lags() + 1) * columns()),
                             histories.feature(end) - histories.feature(first));
    blocks_.push_back({first, end - first, zeros, zeros, {}});
  }
}

Screen::~Screen() = default;

double Screen::cost() const {
  // Building the shifted signals takes as long as the product with this many features.
  constexpr double kShifting = 24;
  // Encoding a feature and keeping its totals is scalar work, as long as this many operations of a
  // product.
  constexpr double kReading = 1000;
  const auto reach = static_cast<double>(
      std::min<std::size_t>(histories_->lags(), std::ranges::max(histories_->ages())));
  const double product =
      2 * static_cast<double>(columns()) * (kFirstDelay + reach) * (1 + (reach / kStretch));
  double sum = 0;
  for (const Block& block : blocks_)
    sum +=
        (static_cast<double>(block.sums.columns()) * (product + kReading)) + (kShifting * product);
  return sum;
}

void Screen::add(const Rollout& rollout, const Signals& signals, float decay, std::size_t threads) {
  const std::size_t stretches =
      rollout.starts.size() / rollout.horizon * ((rollout.horizon + kStretch - 1) / kStretch);
  stretches_ = {(decay * stretches_[0]) + static_cast<double>(stretches),
                (decay * decay * stretches_[1]) + static_cast<double>(stretches)};
  reach_ = std::min<std::uint64_t>(
      histories_->lags(), std::max<std::uint64_t>(reach_, std::ranges::max(histories_->ages())));
  threads = std::clamp<std::size_t>(blocks_.size(), 1, threads);
  while (workers_.size() < threads) workers_.push_back(std::make_unique<Worker>(*histories_));
  in_parallel(threads, [&](std::size_t worker) {
    const nn::FlushDenormals flush;
    for (std::size_t index = worker; index < blocks_.size(); index += threads) {
      Block& block = blocks_[index];
      for (float& sum : block.sums.values()) sum *= decay;
      for (float& square : block.squares.values()) square *= decay * decay;
      workers_[worker]->add(block, rollout, signals);
      score(block);
    }
  });
}

std::size_t Screen::rows_at(std::size_t row) const { return row < kValueRows ? 1 : directions_; }

Candidate Screen::candidate_at(std::size_t variable, std::size_t row) const {
  if (row < kValueRows)
    return {.variable = variable, .form = Signals::kValueForm, .magnitude = row == 1};
  const std::size_t test = (row - kValueRows) / columns();
  Candidate candidate{.variable = variable, .form = (row - kValueRows) % columns() / directions_};
  if (test < kFirstTrace) {
    candidate.kind = kTotals.at(test);
  } else if (test < kFirstDelay) {
    candidate.trace = kTraces.at(test - kFirstTrace);
  } else if (test > kFirstDelay) {
    candidate.kind = Piece::Kind::kLag;
    candidate.delay = test - kFirstDelay;
  }
  return candidate;
}

bool Screen::offered(const Candidate& candidate) const {
  const InputVariable& input = histories_->variables()[candidate.variable];
  if (candidate.kind == Piece::Kind::kCell &&
      (slots_->read_anyway(candidate.variable) || (slots_->reads_all() && !input.delayed())))
    return false;
  if (candidate.magnitude && (input.levels > 0 || histories_->sparse(candidate.variable)))
    return false;
  if (input.delayed() && candidate.delay == histories_->lags()) return false;
  return std::ranges::none_of(slots_->remembered(), [&](const Remembered& piece) {
    return candidate.same_piece({piece.variable, piece.piece.kind, piece.delay(input)});
  });
}

void Screen::score(Block& block) const {
  // The part of the squares that the mean accounts for is no noise. Some is left, as the stretches
  // are few.
  constexpr float kLeastNoise = 0.1F;
  const auto explained = static_cast<float>(stretches_[1] / (stretches_[0] * stretches_[0]));
  const std::size_t origin = histories_->feature(block.first);
  block.best.assign(block.count, {.score = kNominationBar});
  std::vector<float> statistics(block.sums.columns());
  std::vector<std::size_t> best_rows(block.count);
  for (std::size_t row = 0; row < kValueRows + ((kFirstDelay + reach_ + 1) * columns());
       row += rows_at(row)) {
    std::ranges::fill(statistics, 0.0F);
    for (std::size_t direction = 0; direction < rows_at(row); ++direction) {
      const std::span<const float> sums = block.sums[row + direction];
      const std::span<const float> squares = block.squares[row + direction];
      for (std::size_t f = 0; f < sums.size(); ++f) {
        const float square = sums[f] * sums[f];
        statistics[f] +=
            square /
            (std::max(squares[f] - (explained * square), kLeastNoise * squares[f]) + 1e-30F);
      }
    }
    for (std::size_t variable = block.first; variable < block.first + block.count; ++variable) {
      const std::size_t width = histories_->feature(variable + 1) - histories_->feature(variable);
      const float* const own = &statistics[histories_->feature(variable) - origin];
      const double statistic = std::accumulate(own, own + width, 0.0F);
      if (statistic < 5) continue;  // below the bar at any degrees of freedom
      Candidate candidate = candidate_at(variable, row);
      // The levels of a discrete variable add up to 1, so they share a degree of freedom.
      const double levels = candidate.kind == Piece::Kind::kSince ? 1 : static_cast<double>(width);
      const double free = std::max(levels - 1, 1.0);
      const double lead =
          deviate(statistic * free / levels, free * static_cast<double>(rows_at(row)));
      candidate.score = lead - (handicap(candidate) * std::max(1.0, lead / 5));
      if (candidate.score <= block.best[variable - block.first].score || !offered(candidate))
        continue;
      block.best[variable - block.first] = candidate;
      best_rows[variable - block.first] = row;
    }
  }
  for (std::size_t i = 0; i < block.count; ++i) {
    Candidate& best = block.best[i];
    if (best.score == kNominationBar) continue;
    for (std::size_t f = histories_->feature(best.variable);
         f < histories_->feature(best.variable + 1); ++f) {
      for (std::size_t direction = 0; direction < rows_at(best_rows[i]); ++direction)
        best.direction.push_back(block.sums[best_rows[i] + direction][f - origin]);
    }
  }
  std::erase_if(block.best, [](const Candidate& candidate) { return candidate.direction.empty(); });
}

std::vector<Candidate> Screen::nominate(std::size_t most) const {
  std::vector<Candidate> all;
  for (const Block& block : blocks_) all.insert(all.end(), block.best.begin(), block.best.end());
  std::ranges::stable_sort(all, std::greater{}, &Candidate::score);
  all.resize(std::min(all.size(), most));
  return all;
}

void Screen::forget(std::size_t variable) {
  for (Block& block : blocks_) {
    if (variable < block.first || variable >= block.first + block.count) continue;
    const std::size_t first = histories_->feature(variable) - histories_->feature(block.first);
    for (Table<float>* table : {&block.sums, &block.squares}) {
      for (std::size_t row = 0; row < table->rows(); ++row)
        std::fill_n(&(*table)[row][first], histories_->variables()[variable].width(), 0.0F);
    }
    std::erase_if(block.best,
                  [&](const Candidate& candidate) { return candidate.variable == variable; });
  }
}

void Screen::forget_all() {
  stretches_ = {};
  for (Block& block : blocks_) {
    for (Table<float>* table : {&block.sums, &block.squares})
      std::ranges::fill(table->values(), 0.0F);
    block.best.clear();
  }
}

void Screen::save(TensorFile& file) const {
  file.append("found.stretches", std::span(stretches_));
  file.append("found.reach", std::span(&reach_, 1));
  for (const Block& block : blocks_) {
    file.append("found.sums", block.sums.values());
    file.append("found.squares", block.squares.values());
  }
}

void Screen::restore(const TensorFile& file) {
  file.read("found.stretches", std::span(stretches_));
  file.read("found.reach", std::span(&reach_, 1));
  reach_ = std::min<std::uint64_t>(reach_, histories_->lags());
  std::size_t first = 0;
  for (Block& block : blocks_) {
    file.read_part("found.sums", first, block.sums.values());
    file.read_part("found.squares", first, block.squares.values());
    first += block.sums.values().size();
  }
}

}  // namespace peephole::found
