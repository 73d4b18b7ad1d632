#include "server/policy/win_shares.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "absl/container/fixed_array.h"

namespace banditd {
namespace {

// A value is taken to lie between these, in standard deviations.
constexpr double kLowest = -3;
constexpr double kHighest = 5.5;
constexpr double kStep = 0.75;
constexpr double kEntriesPerUnit = 128;
constexpr auto kEntries = static_cast<size_t>((kHighest - kLowest) * kEntriesPerUnit);

// -log P(Z < z), from kLowest to kHighest, and two zeros beyond.
const auto& HazardTable() {
  static const auto table = [] {
    std::array<double, kEntries + 2> entries{};
    for (size_t i = 0; i < kEntries; ++i) {
      const double z = kLowest + static_cast<double>(i) / kEntriesPerUnit;
      entries[i] = -std::log1p(-std::erfc(z / std::numbers::sqrt2) / 2);
    }
    return entries;
  }();
  return table;
}

// A value that may still be the greatest.
struct Runner {
  size_t index;
  double deviation;
  // Its place in the table is x * slope + offset.
  double slope;
  double offset;
  double hazard;
  double drop;

  double HazardAt(double x, const double* table) const {
    const double place = std::max(
        0.0, std::min(static_cast<double>(kEntries), x * slope + offset));  // Even for NaN.
    const auto i = static_cast<int>(place);
    return table[i] + (table[i + 1] - table[i]) * (place - i);
  }
};

}  // namespace

// Walks up the axis in steps that suit the narrowest runner. The chance that the greatest value
// lies in a step is shared in proportion to the hazard that each runner sheds there.
void AddWinShares(std::span<const Normal> values, double weight, std::span<double> shares) {
  double size = 1e-100;
  for (const Normal& value : values) size = std::max(size, std::abs(value.mean) + value.deviation);
  const auto deviation_of = [&](const Normal& value) {
    return std::max(value.deviation, size * 1e-9);
  };
  double x = -std::numeric_limits<double>::infinity();
  for (const Normal& value : values) x = std::max(x, value.mean + kLowest * deviation_of(value));

  const double* table = HazardTable().data();
  absl::FixedArray<Runner, 64> storage(values.size());
  size_t count = 0;
  double narrowest = size;
  for (size_t i = 0; i < values.size(); ++i) {
    const double deviation = deviation_of(values[i]);
    if (values[i].mean + kHighest * deviation <= x) continue;
    const double slope = kEntriesPerUnit / deviation;
    Runner& runner = storage[count++];
    runner = {i, deviation, slope, -values[i].mean * slope - kLowest * kEntriesPerUnit, 0, 0};
    runner.hazard = runner.HazardAt(x, table);
    narrowest = std::min(narrowest, deviation);
  }

  double below = 0;  // The chance that every value is below x.
  while (count > 1) {
    x += kStep * narrowest;
    double hazard = 0;
    double drop = 1e-300;
    for (Runner& runner : std::span(storage.data(), count)) {
      const double next = runner.HazardAt(x, table);
      runner.drop = runner.hazard - next;
      runner.hazard = next;
      hazard += next;
      drop += runner.drop;
    }
    const double next_below = std::exp(-hazard);
    const double per_drop = weight * (next_below - below) / drop;
    below = next_below;

    narrowest = size;
    size_t kept = 0;
    for (const Runner& runner : std::span(storage.data(), count)) {
      shares[runner.index] += runner.drop * per_drop;
      if (runner.hazard == 0) continue;
      narrowest = std::min(narrowest, runner.deviation);
      storage[kept++] = runner;
    }
    count = kept;
  }
  if (count == 1) shares[storage[0].index] += weight * (1 - below);
}

}  // namespace banditd
