// An arm's `url`, to which a tracked click is redirected.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace banditd {

// An error names `field`.
absl::Status CheckUrl(absl::string_view field, absl::string_view url);

// Returns a checked URL as a Location header takes it: in ASCII, and with the decision's id.
std::string ExpandUrl(absl::string_view url, absl::string_view decision_id);

}  // namespace banditd
