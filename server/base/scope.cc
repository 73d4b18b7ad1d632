#include "server/base/scope.h"

#include <fnmatch.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "server/base/text.h"

namespace banditd {

const Scope& Scope::Everything() {
  static const Scope everything;
  return everything;
}

bool Scope::Matches(absl::string_view name) const {
  const std::string terminated(name);
  return !absl::StrContains(name, '\0') &&
         std::ranges::any_of(patterns_, [&](const std::string& pattern) {
           return fnmatch(pattern.c_str(), terminated.c_str(), 0) == 0;
         });
}

absl::Status Scope::Refusal() const {
  return absl::PermissionDeniedError("this token is limited to the experiments " +
                                     Shorten(absl::StrJoin(patterns_, ", "), 100));
}

}  // namespace banditd
