#include "server/policy/statistics/feature_space.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_cat.h"

namespace banditd {
namespace {

// The numeric features share about kNumberDimensions dimensions, and each gets from kMinRanges to
// kMaxRanges. These are judgements: more ranges follow a curve better, but a fit costs the cube of
// the dimensions. Stored sums and issued decision ids depend on the resulting layout.
constexpr int kNumberDimensions = 150;
constexpr int kMinRanges = 4;
constexpr int kMaxRanges = 16;

// One range in kRangesPerTailRange is reserved for each side beyond the sample. The first edge out
// there lies 1 / kFirstTailDivisor of the sample's span away, and each next one kTailGrowth times
// as far. These are judgements that trade resolution inside the sample against reach beyond it.
constexpr int kRangesPerTailRange = 8;
constexpr double kFirstTailDivisor = 16;
constexpr int kTailGrowth = 3;

// Returns ranges - 1 ascending edges by equal-frequency binning. Edges that ties make redundant go
// to the tails, by the project's own rule above.
std::vector<double> FindEdges(std::vector<double> values, int ranges) {
  std::ranges::sort(values);
  // The inner edges are quantiles of the sample, moved to lie halfway between two of its values.
  const size_t inner_ranges = ranges - ranges / kRangesPerTailRange * 2;
  std::vector<double> edges;
  for (size_t i = 1; i < inner_ranges; ++i) {
    const size_t index = i * values.size() / inner_ranges;
    const auto [low, high] = std::equal_range(values.begin(), values.end(), values[index]);
    // A group of equal values is cut at whichever end is nearer.
    const bool at_low =
        high == values.end() ||
        (low != values.begin() &&
         std::cmp_less(2 * index, (low - values.begin()) + (high - values.begin())));
    const auto above = at_low ? low : high;
    if (above != values.begin()) edges.push_back(std::midpoint(*(above - 1), *above));
  }
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());

  const double span = values.back() - values.front();
  const double scale = span > 0 ? span : (values[0] == 0 ? 1 : std::abs(values[0]));
  for (int i = 0; std::ssize(edges) < ranges - 1; ++i) {
    const double distance = scale / kFirstTailDivisor * std::pow(kTailGrowth, i >> 1);
    edges.push_back(i % 2 == 0 ? values.back() + distance : values.front() - distance);
  }
  std::ranges::sort(edges);
  return edges;
}

}  // namespace

std::vector<FeatureBlock> LayOutFeatures(const v1::Experiment& experiment) {
  const auto numbers = std::ranges::count(experiment.features(), 0, &v1::Feature::categories_size);
  const int ranges = std::clamp(kNumberDimensions / std::max(static_cast<int>(numbers), 1),
                                kMinRanges, kMaxRanges);
  std::vector<FeatureBlock> blocks;
  int next = 1;
  for (const v1::Feature& feature : experiment.features()) {
    const bool is_number = feature.categories().empty();
    blocks.push_back({next, is_number ? ranges : feature.categories_size(), is_number});
    next += blocks.back().size;
  }
  return blocks;
}

int CountDimensions(const v1::Experiment& experiment) {
  const std::vector<FeatureBlock> blocks = LayOutFeatures(experiment);
  return blocks.empty() ? 1 : blocks.back().first + blocks.back().size;
}

double ModelSize(const v1::Experiment& experiment, int arms) {
  return arms * std::pow(CountDimensions(experiment), 2);
}

FeatureSpace::FeatureSpace(const v1::Experiment& experiment, const ContextSums& sums)
    : experiment_(experiment),
      blocks_(LayOutFeatures(experiment)),
      alone_dimension_(AloneDimension(experiment)),
      edges_(blocks_.size()) {
  for (int f = 0; f < experiment.features_size(); ++f) {
    const v1::Feature& feature = experiment.features(f);
    index_by_name_.Add(feature.name(), f);
    for (int c = 0; c < feature.categories_size(); ++c) {
      categories_.emplace(std::pair<int, absl::string_view>(f, feature.categories(c)),
                          blocks_[f].first + c);
    }
    if (const NumberSample& sample = sums.samples.Get(f); sample.complete())
      edges_[f] = FindEdges(sample.values, blocks_[f].size);
  }
}

std::optional<uint16_t> FeatureSpace::Dimension(int feature, absl::string_view category) const {
  const auto found = categories_.find(std::pair(feature, category));
  return found == categories_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<uint16_t> FeatureSpace::Dimension(int feature, double number,
                                                absl::FunctionRef<ContextSums&()> sums) const {
  const std::vector<double>& edges = edges_[feature];
  if (edges.empty()) {
    sums().samples[feature].Add(number);
    return std::nullopt;
  }
  // A search, or a count with a branch, would be mispredicted for nearly every number.
  int dimension = blocks_[feature].first;
  for (const double edge : edges) dimension += static_cast<int>(edge <= number);
  return dimension;
}

std::string FeatureSpace::Describe(int feature, int dimension) const {
  const int index = dimension - blocks_[feature].first;
  if (!blocks_[feature].is_number) return experiment_.features(feature).categories(index);
  const std::vector<double>& edges = edges_[feature];
  // After a restore, an id may name a range whose sample the backup lacks.
  if (edges.empty()) return absl::StrCat("range ", index + 1);
  if (index == 0) return absl::StrCat("below ", edges.at(0));
  if (index == std::ssize(edges)) return absl::StrCat(edges.back(), " and above");
  return absl::StrCat(edges.at(index - 1), " to ", edges.at(index));
}

}  // namespace banditd
