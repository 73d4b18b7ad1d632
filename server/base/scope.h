#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"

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
  bool Has(const std::string& name) const { return !is_limited() || Matches(name); }

  // The error that a caller gets for anything outside it. It says nothing of what is there.
  absl::Status Refusal() const;

 private:
  bool Matches(const std::string& name) const;

  std::vector<std::string> patterns_;
};

}  // namespace banditd
