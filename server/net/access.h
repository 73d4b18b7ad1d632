#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/base/mutex.h"
#include "server/net/tokens.h"

namespace banditd {

// Decides who may make which call. Thread-safe.
class Access {
 public:
  // With no token file, whoever can connect may do anything.
  explicit Access(std::string token_file) : token_file_(std::move(token_file)) {}

  // Reloads the token file if its contents differ. After an error the earlier tokens stay in force.
  // Only one thread at a time may call it.
  absl::Status Reload();

  bool needs_token() const { return !token_file_.empty(); }

  // Takes the value of the authorization header.
  absl::StatusOr<PrincipalPtr> Check(std::optional<Role> needed,
                                     absl::string_view authorization) const;

 private:
  const std::string token_file_;
  std::optional<std::string> text_;
  mutable SharedMutex mutex_;
  Tokens tokens_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace banditd
