#pragma once

#include <string>
#include <vector>

#include "client/eval/evaluation.pb.h"
#include "client/eval/rows.h"

namespace banditd {

struct EvaluateOptions {
  // Whether a decision that was never shown counts, with a reward of 0. If not, the values are for
  // each decision shown, as in the server's report.
  bool include_unshown = false;
};

// Estimates what each policy would have earned on these rows:
//   uniform    an equal split among the eligible arms;
//   learned    the eligible arm that a model of the earlier rows rates highest;
//   arm=NAME   that arm, on the rows where it was eligible.
// If no policy is given, it evaluates the first two, and also each arm if there are at most ten.
absl::StatusOr<eval::Evaluation> Evaluate(RowSource& rows, std::vector<std::string> policies,
                                          EvaluateOptions options = {});

}  // namespace banditd
