#include "server/policy/numeric/win_probabilities.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "absl/container/fixed_array.h"
#include "absl/container/inlined_vector.h"
#include "server/policy/numeric/vectorized.h"

namespace banditd {
namespace {

// A value is taken to lie between kMinZ and kMaxZ standard deviations from its mean, which leaves
// out 1.3e-3 below and 2e-8 above. The upper tail is longer because a weak arm wins only there. The
// grid's step is kGridStep standard deviations. All three are judgements of accuracy against time.
constexpr float kMinZ = -3;
constexpr float kMaxZ = 5.5;
constexpr float kGridStep = 0.75;
// A smaller deviation, relative to the values' magnitude, is raised to this. From half of it to 1
// there are 62 half octaves, which fit the 64 classes of MakeGrid().
constexpr float kMinDeviation = 1e-9;

// This is P(Z > kMaxZ), rounded up. Subtracting it makes NegativeLogCdf() reach 0 at about kMaxZ.
constexpr float kTailCutoff = 2e-8F;
// These two only prevent divisions by zero.
constexpr float kTiny = 1e-20F;
constexpr double kMinMagnitude = 1e-100;

// The grid ends where the maximum's distribution function falls below exp(-kMaxTotal). That is
// about the chance that two values are both below their lower limits.
constexpr float kMaxTotal = 14;

// The candidates are padded to a multiple of this, which is the width of an AVX2 register.
constexpr size_t kLanes = 8;
// A row holds a value for each point of the grid.
using Row = absl::InlinedVector<float, 64>;

// Approximates -log P(Z < z) for a standard normal Z as quintic(z)^-32, where the quintic is the
// project's own least-squares fit. It is within 0.3% from kMinZ to 3.5, and within 4% up to 4.8. It
// then falls too fast, to 0 just before kMaxZ.
inline float NegativeLogCdf(float unclamped_z) {
  const float z = unclamped_z < kMaxZ ? unclamped_z : kMaxZ;
  const float square = z * z;
  float power =
      1 / ((1.011452F + 3.637917e-2F * z) + square * ((7.218345e-3F + 1.279926e-3F * z) +
                                                      square * (1.182423e-4F - 1.949698e-6F * z)));
  power *= power;
  power *= power;
  power *= power;
  power *= power;
  const float result = power * power - kTailCutoff;
  return result > 0 ? result : 0;
}

// The values that may be the greatest, as columns. The axis starts at the highest of the values'
// lower limits, and its unit is the values' magnitude, so that rewards of any scale fit single
// precision.
struct Candidates {
  explicit Candidates(size_t most)
      : indices(most), means(most + kLanes), inverse_sds(most + kLanes), upper_limits(most) {}

  size_t padded_count() const { return (count + kLanes - 1) / kLanes * kLanes; }

  size_t count = 0;
  absl::FixedArray<uint32_t, 512> indices;
  absl::FixedArray<float, 512> means;
  absl::FixedArray<float, 512> inverse_sds;
  absl::FixedArray<float, 512> upper_limits;
};

BANDITD_VECTORIZED void FindCandidates(std::span<const Normal> values, Candidates& candidates) {
  const size_t size = values.size();
  double magnitude = kMinMagnitude;
#pragma omp simd reduction(max : magnitude)
  for (size_t i = 0; i < size; ++i) {
    const double extent = std::abs(values[i].mean) + values[i].deviation;
    magnitude = extent > magnitude ? extent : magnitude;
  }
  const double least = magnitude * kMinDeviation;
  const auto deviation_of = [least](double deviation) {
    return deviation > least ? deviation : least;
  };
  double origin = std::numeric_limits<double>::lowest();
#pragma omp simd reduction(max : origin)
  for (size_t i = 0; i < size; ++i) {
    const double lower_limit = values[i].mean + kMinZ * deviation_of(values[i].deviation);
    origin = lower_limit > origin ? lower_limit : origin;
  }

  const double inverse_magnitude = 1 / magnitude;
  float* const means = candidates.means.data();
  float* const inverse_sds = candidates.inverse_sds.data();
  float* const upper_limits = candidates.upper_limits.data();
#pragma omp simd
  for (size_t i = 0; i < size; ++i) {
    const auto deviation =
        static_cast<float>(deviation_of(values[i].deviation) * inverse_magnitude);
    means[i] = static_cast<float>((values[i].mean - origin) * inverse_magnitude);
    inverse_sds[i] = 1 / deviation;
    upper_limits[i] = means[i] + kMaxZ * deviation;
  }
  size_t count = 0;
  for (uint32_t i = 0; i < size; ++i) {
    candidates.indices[count] = i;
    means[count] = means[i];
    inverse_sds[count] = inverse_sds[i];
    count += (upper_limits[count] = upper_limits[i]) > 0 ? 1 : 0;
  }
  candidates.count = count;
  // The padding lies far below the axis, and so never wins.
  std::fill_n(means + count, kLanes, -2 * kMaxZ);
  std::fill_n(inverse_sds + count, kLanes, 1);
}

// Returns ascending grid points. Each step suits the narrowest candidate whose upper limit is still
// ahead. Once only one candidate is left, one step covers it.
Row MakeGrid(const Candidates& candidates) {
  // Deviations are from 1e-9 to 1, and their leading bits sort them into half octaves.
  const auto width_class = [](float inverse_sd) {
    return std::bit_cast<uint32_t>(inverse_sd) >> 22;
  };
  uint64_t classes = 0;
  std::array<float, 64> upper_limits{};
  std::array<float, 64> inverse_sds{};
  float highest = 0;
  float second = 0;
  for (size_t i = 0; i < candidates.count; ++i) {
    const float upper_limit = candidates.upper_limits[i];
    const uint32_t c =
        (width_class(2 / kMinDeviation) - width_class(candidates.inverse_sds[i])) % 64;
    classes |= uint64_t{1} << c;
    upper_limits[c] = std::max(upper_limits[c], upper_limit);
    inverse_sds[c] = std::max(inverse_sds[c], candidates.inverse_sds[i]);
    second = std::max(second, std::min(highest, upper_limit));
    highest = std::max(highest, upper_limit);
  }
  Row grid{0};
  for (float x = 0; classes != 0; classes &= classes - 1) {
    const int c = std::countr_zero(classes);
    const float step = kGridStep / inverse_sds[c];
    while (x < std::min(second, upper_limits[c])) grid.push_back(x += step);
  }
  grid.push_back(std::max(grid.back(), highest));
  return grid;
}

// Sets each candidate's -log F at each point, and their totals, from the top of the grid down.
// Returns the lowest point that was needed.
BANDITD_VECTORIZED size_t FillTerms(const Candidates& candidates, const Row& grid, float* terms,
                                    float* totals) {
  const size_t count = candidates.padded_count();
  const float* const means = candidates.means.data();
  const float* const inverse_sds = candidates.inverse_sds.data();
  for (size_t j = grid.size(); j-- > 0;) {
    const float x = grid[j];
    float* const row = terms + j * count;
    std::array<float, kLanes> sums{};
    for (size_t first = 0; first < count; first += kLanes) {
#pragma omp simd
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const size_t i = first + lane;
        sums[lane] += row[i] = NegativeLogCdf((x - means[i]) * inverse_sds[i]);
      }
    }
    totals[j] =
        ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
    if (totals[j] > kMaxTotal) return j;
  }
  return 0;
}

// Sets wins[i] to the sum over the points of the candidate's term times the point's weight.
BANDITD_VECTORIZED void WeighTerms(const float* terms, std::span<const float> weights,
                                   std::span<float> wins) {
  for (size_t first = 0; first < wins.size(); first += kLanes) {
    std::array<float, kLanes> sums{};
    for (size_t j = 0; j < weights.size(); ++j) {
#pragma omp simd
      for (size_t lane = 0; lane < kLanes; ++lane)
        sums[lane] += weights[j] * terms[j * wins.size() + first + lane];
    }
    std::ranges::copy(sums, &wins[first]);
  }
}

// With H_i = -log F_i and H their sum, the maximum has the distribution function exp(-H). The
// probability that it lies between points j and j + 1 is divided among the candidates in proportion
// to the fall in each H_i, so candidate i wins with probability
//   sum over j of slope[j] * (H_i[j] - H_i[j + 1]),
//   slope[j] = (max_cdf[j + 1] - max_cdf[j]) / (H[j] - H[j + 1])
// Summation by parts turns that into the sum of H_i[j] * (slope[j] - slope[j - 1]). This function
// replaces H in `row` with those differences of slopes.
void ToQuadratureWeights(std::span<float> row) {
  // Eigen takes four exponentials at a time, and would take any left over slowly.
  absl::FixedArray<float, 64> max_cdf((row.size() + 3) / 4 * 4, 0);
  std::ranges::copy(row, max_cdf.begin());
  for (size_t j = 0; j < row.size(); j += 4) {
    Eigen::Map<Eigen::Array4f> four(&max_cdf[j]);
    four = (-four).exp();
  }
  float last = 0;
  for (size_t j = 0; j + 1 < row.size(); ++j) {
    // By the mean value theorem the slope lies between the two values of max_cdf. Clamping it there
    // removes the rounding error of the differences.
    const float slope = (max_cdf[j + 1] - max_cdf[j]) / std::max(row[j] - row[j + 1], kTiny);
    const float clamped = std::max(float{max_cdf[j]}, float{std::min(slope, max_cdf[j + 1])});
    const float next = clamped > last ? clamped : last;
    row[j] = next - std::exchange(last, next);
  }
  row.back() = 0;
}

}  // namespace

void AddWinProbabilities(std::span<const Normal> values, double weight,
                         std::span<double> probabilities) {
  assert(!values.empty() && probabilities.size() == values.size());
  assert(std::ranges::all_of(values, [](const Normal& value) {
    return std::isfinite(value.mean) && value.deviation >= 0;
  }));
  Candidates candidates(values.size());
  FindCandidates(values, candidates);
  if (candidates.count < 2) {
    probabilities[candidates.count == 1 ? candidates.indices[0] : 0] += weight;
    return;
  }

  const Row grid = MakeGrid(candidates);
  const size_t count = candidates.padded_count();
  absl::FixedArray<float, 4096> terms(count * grid.size());
  absl::FixedArray<float, 64> totals(grid.size());
  const size_t lowest = FillTerms(candidates, grid, terms.data(), totals.data());
  const std::span<float> weights = std::span(totals).subspan(lowest);
  ToQuadratureWeights(weights);

  absl::FixedArray<float, 512> wins(count);
  WeighTerms(&terms[lowest * count], weights, wins);
  const double scale =
      weight / std::reduce(wins.begin(), wins.end(), 0.0, [](double a, double b) { return a + b; });
  for (size_t i = 0; i < candidates.count; ++i)
    probabilities[candidates.indices[i]] += scale * wins[i];
}

}  // namespace banditd
