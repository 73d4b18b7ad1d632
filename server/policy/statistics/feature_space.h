// The one-hot encoding of features. Each category is a dimension. A number is binned into ranges,
// each of which is a dimension, so its scale does not matter and its effect need not be linear. The
// ranges come from the quantiles of its first values, and widen geometrically beyond those. The
// weak case is a number that later moves far from where it began, such as a date: it is binned
// coarsely.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "bandit/v1/experiment.pb.h"
#include "server/base/name_index.h"
#include "server/base/v1.h"
#include "server/policy/statistics/context_sums.h"

namespace banditd {

// The consecutive dimensions that belong to one feature.
struct FeatureBlock {
  int first;
  int size;
  bool is_number;
};

// Returns a block for each feature, in order, starting at dimension 1.
std::vector<FeatureBlock> LayOutFeatures(const v1::Experiment& experiment);

// Returns the number of dimensions of the intercept and the declared features.
int CountDimensions(const v1::Experiment& experiment);

// Returns the dimension, after the declared ones, of a request whose arm had no rival. It keeps
// such traffic, which may be of any quality, out of the comparison of arms.
inline int AloneDimension(const v1::Experiment& experiment) { return CountDimensions(experiment); }

// Returns arms * dimensions^2, to which the linear model's memory is proportional.
double ModelSize(const v1::Experiment& experiment, int arms);

// Maps feature values to dimensions. A feature is identified by its index in the experiment, which
// must outlive this object. It is immutable, so any thread may call it.
class FeatureSpace {
 public:
  FeatureSpace(const v1::Experiment& experiment, const ContextSums& sums);

  std::optional<int> Find(absl::string_view name) const {
    const int feature = index_by_name_.Find(name);
    return feature == NameIndex::kNotFound ? std::nullopt : std::optional(feature);
  }
  const std::vector<FeatureBlock>& blocks() const { return blocks_; }

  // Returns nothing for a category that was not declared.
  std::optional<uint16_t> Dimension(int feature, absl::string_view category) const;
  // Returns nothing while the feature's sample is incomplete, and adds the number to `sums()`.
  std::optional<uint16_t> Dimension(int feature, double number,
                                    absl::FunctionRef<ContextSums&()> sums) const;

  uint16_t alone_dimension() const { return alone_dimension_; }

  // Returns a label for a dimension, such as "phone" or "18.5 to 25".
  std::string Describe(int feature, int dimension) const;

 private:
  const v1::Experiment& experiment_;
  const std::vector<FeatureBlock> blocks_;
  const uint16_t alone_dimension_;
  NameIndex index_by_name_;
  absl::flat_hash_map<std::pair<int, absl::string_view>, uint16_t> categories_;
  // For each numeric feature, the boundaries between its ranges, in ascending order.
  std::vector<std::vector<double>> edges_;
};

}  // namespace banditd
