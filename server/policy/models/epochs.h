#pragma once

#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/policy/models/linear_model.h"
#include "server/policy/models/observations.h"

namespace banditd {

// Lines up the history of contexts with the main history, since each has periods of its own. An
// epoch is a period of the former, and is taken to last until the next one that has counted a
// context. The statistics must outlive it.
class Epochs {
 public:
  // How much of an epoch's data for an arm counts, and the factor on its exposure.
  struct Weight {
    double kept = 1;
    double exposure = 1;
  };
  using WeightOf = absl::FunctionRef<Weight(int arm, size_t period)>;

  explicit Epochs(const Statistics& statistics);

  // Returns the sum of the epochs, each with the mean weight of the arm's selections in it.
  ArmRegressions Sum(WeightOf weight_of) const;

  // Returns each arm's mean prediction in each period, over the arm's entry in `levels`.
  // `contexts_of` gives the sum of the contexts that count.
  Observations::ContextFactor Factors(
      const LinearModel& model, std::span<const double> levels,
      absl::FunctionRef<DenseSums(const RegressionSums&)> contexts_of) const;

 private:
  Weight MeanWeight(size_t epoch, int arm, WeightOf weight_of) const;

  const std::vector<Period>& periods_;
  const std::vector<ContextHistory::Period>& epochs_;
  // For each epoch, the range of the periods that it overlaps.
  std::vector<std::pair<size_t, size_t>> overlaps_;
};

}  // namespace banditd
