#include "server/net/access.h"

#include <spdlog/spdlog.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/base/read_file.h"
#include "server/base/status_macros.h"

namespace banditd {

absl::Status Access::Reload() {
  if (!needs_token()) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::string text, ReadFile(token_file_));
  if (text == text_) return absl::OkStatus();
  absl::StatusOr<Tokens> tokens = Tokens::Parse(text);
  if (!tokens.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(token_file_, ", ", tokens.status().message()));
  }
  if (text_) spdlog::info("reloaded {}", token_file_);
  text_ = std::move(text);
  const WriterLock lock(mutex_);
  tokens_ = *std::move(tokens);
  return absl::OkStatus();
}

absl::StatusOr<PrincipalPtr> Access::Check(std::optional<Role> needed,
                                           absl::string_view authorization) const {
  if (!needed) return absl::PermissionDeniedError("this call has not been given to any role");
  if (!needs_token()) return nullptr;
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) {
    return absl::UnauthenticatedError(
        "this server needs a token, as \"authorization: Bearer TOKEN\"");
  }
  const ReaderLock lock(mutex_);
  PrincipalPtr principal = tokens_.Find(authorization.substr(kScheme.size()));
  if (principal == nullptr)
    return absl::UnauthenticatedError("the token is not known to this server");
  if (principal->role == *needed || principal->role == Role::kOperator) return principal;
  const char* others = needed == Role::kSelector ? "selector or " : "viewer or ";
  return absl::PermissionDeniedError(absl::StrCat(
      "this call needs the role ", needed == Role::kOperator ? "" : others, "operator"));
}

}  // namespace banditd
