#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace banditd {

// The experiments that a caller may touch, as patterns of their names. In a pattern, * stands for
// any text. With no pattern it has every experiment. Immutable.
class Scope {
 public:
  Scope() = default;
  explicit Scope(std::vector<std::string> patterns) : patterns_(std::move(patterns)) {}

  static const Scope& Everything();

  const std::vector<std::string>& patterns() const { return patterns_; }
  bool is_limited() const { return !patterns_.empty(); }
  bool Has(absl::string_view name) const { return !is_limited() || Matches(name); }

  // The error that a caller gets for anything outside it. It says nothing of what is there.
  absl::Status Refusal() const;

 private:
  bool Matches(absl::string_view name) const;

  std::vector<std::string> patterns_;
};

}  // namespace banditd
