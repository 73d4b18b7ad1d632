#pragma once

#include <map>
#include <string>
#include <vector>

#include "bandit/v1/allocator.pb.h"
#include "client/sim/scenario.h"
#include "server/base/random.h"

namespace banditd {

// Draws each request's features, and computes the arms' rates given those features. Not
// thread-safe.
class ContextGenerator {
 public:
  // An arm's reward rate, its probability of being eligible and the range of its bid, for one
  // request.
  struct ArmRates {
    double rate;
    double eligible;
    // Null if the arm has no bid.
    const sim::World::Range* bid;
  };

  // `random` draws the parameters that stay fixed for the run. The scenario must outlive this
  // object.
  ContextGenerator(const Scenario& scenario, Random& random);

  // Fills in the next request's context, and adjusts `arm_rates`, which start as the arms' own:
  //   labelled rows:  rate = 1 if the arm is the row's label, and 0 otherwise
  //   viewing time:   rate = exp(dot(x, weights) / x.size()), where x = (1, the request's bits)
  // Each of the arm's conditions that matches then replaces or multiplies the rate, in order.
  // Hidden features are left out of the context. scenario.proto defines these worlds.
  void Draw(Random& random, const std::vector<const sim::World::Arm*>& arms,
            v1::ChooseArmRequest& request, std::vector<ArmRates>& arm_rates);

 private:
  const Scenario& scenario_;
  // In a viewing-time world, each arm's weights by its name. They are drawn from N(0, 1).
  std::map<std::string, std::vector<double>> weights_;
  // In a world of labelled rows, the shuffled order of the current pass over them.
  std::vector<size_t> order_;
  size_t next_row_ = 0;
};

}  // namespace banditd
