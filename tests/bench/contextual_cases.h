// Contextual worlds, as scenarios in YAML without their outer braces.
#pragma once

#include <string>

#include "absl/strings/str_cat.h"

namespace banditd {

// Two equal segments with opposite best arms.
inline std::string Segments(double low, double high, int decisions, const std::string& more = "") {
  const auto arm = [&](const char* name) {
    return absl::StrCat("{name: ", name, ", ctr: ", low, ", when: [{feature: s, is: ", name,
                        ", ctr: ", high, "}]}");
  };
  return absl::StrCat("decisions: ", decisions,
                      ", world: {features: [{name: s, categories: [A, B]}], arms: [", arm("A"),
                      ", ", arm("B"), "], ", more, "}");
}

// One arm is the best for everyone, and eight fair bits carry no signal.
inline std::string NoSignal(double low, double high, int decisions) {
  std::string features;
  for (int i = 0; i < 8; ++i)
    absl::StrAppend(&features, "{name: bit", i, ", categories: [0, 1]}, ");
  return absl::StrCat("decisions: ", decisions, ", world: {features: [", features,
                      "], arms: [{name: A, ctr: ", low, "}, {name: B, ctr: ", high, "}]}");
}

inline constexpr const char* kViewingTime =
    "decisions: 1400, warm_up: 400, world: {viewing_time: {arms: 30, bits: 4, noise: 0.1}}";

}  // namespace banditd
