#pragma once

#include <vector>

#include "server/policy/models/linear_model.h"
#include "server/policy/models/observations.h"

namespace banditd {

// How much the arms' rewards owe to the contexts that the policy chose for them. The default is
// none.
struct SelectionBias {
  // `model` must have been fitted to `input`.
  static SelectionBias Of(const PolicyInput& input, const LinearModel& model);

  // How much better each arm's plain decisions suited it than all plain decisions would have, and
  // the variance that this adds to its log rate.
  Observations::ContextFactor factor;
  std::vector<double> variances;
  // Pairs already allow for the contexts in comparing arms on targeted decisions. What is left
  // there is this factor on all the arms' rates.
  double targeted_level = 1;
};

}  // namespace banditd
