#pragma once

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "bandit/v1/experiment.pb.h"
#include "server/policy/basics.h"

namespace banditd {

// INVALID_ARGUMENT, as "field: what is wrong".
template <typename... Parts>
absl::Status Invalid(absl::string_view field, const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(field, ": ", parts...));
}

// Refuses a value outside `low` to `high`, or NaN.
absl::Status CheckRange(absl::string_view field, double value, double low, double high);

// Fills in the experiment's defaults, and checks all that can be checked without its traffic.
absl::Status Resolve(v1::Experiment& experiment);

int CountActiveArms(const v1::Experiment& experiment);

}  // namespace banditd
