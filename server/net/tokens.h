#pragma once

#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "server/base/scope.h"

namespace banditd {

enum class Role {
  // A selector chooses arms, and records impressions and rewards.
  kSelector,
  // A viewer reads experiments, reports and changes.
  kViewer,
  // An operator may make any call.
  kOperator,
};

// Whoever holds a token.
struct Principal {
  Role role;
  std::string name;
  Scope scope;
};

// It is null for a caller that needs no token and may do anything.
using PrincipalPtr = std::shared_ptr<const Principal>;

inline const Scope& ScopeOf(const PrincipalPtr& principal) {
  return principal == nullptr ? Scope::Everything() : principal->scope;
}

// The bearer tokens of a token file, which has a "ROLE NAME TOKEN [PATTERN...]" on each line.
// Immutable.
class Tokens {
 public:
  // Errors give the line's number and never its text.
  static absl::StatusOr<Tokens> Parse(absl::string_view text);

  // Returns null for an unknown token. The lookup is by digest, so its timing reveals nothing about
  // the valid tokens.
  PrincipalPtr Find(absl::string_view token) const;

 private:
  absl::flat_hash_map<std::string, PrincipalPtr> by_digest_;
};

}  // namespace banditd
