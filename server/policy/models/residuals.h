#pragma once

#include <vector>

#include "server/policy/models/observations.h"
#include "server/policy/models/rate_model.h"

namespace banditd {

// How each series did against its rivals in each period, beside what the fitted rates expect.
// Neither the base rate nor the quality of a series' traffic enters it.
class Residuals {
 public:
  // The score and the Fisher information for a shift in the series' log rate. For a series with a
  // small share, they are its clicks less those expected, and those expected.
  struct Residual {
    float score = 0;
    float information = 0;
  };

  Residuals(const Observations& observations, const RateModel& model);

  const Residual& at(size_t period, int series) const { return table_[period * series_ + series]; }

 private:
  size_t series_;
  std::vector<Residual> table_;
};

}  // namespace banditd
