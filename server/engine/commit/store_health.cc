#include "server/engine/commit/store_health.h"

#include <spdlog/spdlog.h>

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"

namespace banditd {

namespace {

// Causes that take turns are each logged once. Beyond this many they are forgotten, to bound
// memory.
constexpr size_t kMaxLoggedCauses = 100;

}  // namespace

absl::Status StoreHealth::Record(const absl::Status& result, bool wrote) {
  const std::string cause(result.message());
  {
    const Lock lock(mutex_);
    cause_ = cause;
  }
  reachable_ = result.ok();
  if (result.ok()) {
    too_new_ = false;
    last_success_ = clock_.Steady();
    // A full disk can still be read, so only a write shows that the trouble is over.
    if (wrote && !std::exchange(logged_, {}).empty()) spdlog::info("the store is working again");
    return absl::OkStatus();
  }
  if (absl::IsFailedPrecondition(result)) too_new_ = true;
  if (logged_.size() == kMaxLoggedCauses) logged_.clear();
  if (logged_.insert(cause).second)
    spdlog::error("{}: {}", too_new_ ? "no longer serving" : "the store has failed", cause);
  return CheckReachable();
}

absl::Status StoreHealth::Explain(const absl::Status& status) const {
  if (!absl::IsUnavailable(status)) return status;
  const Lock lock(mutex_);
  if (cause_.empty()) return status;
  return absl::UnavailableError(absl::StrCat(status.message(), " (", cause_, ")"));
}

absl::Status StoreHealth::CheckReachable() const {
  if (reachable_) return absl::OkStatus();
  RETURN_IF_ERROR(CheckCompatible());
  return absl::UnavailableError("the store has failed; try again later");
}

absl::Status StoreHealth::CheckCompatible() const {
  if (!too_new_) return absl::OkStatus();
  return absl::UnavailableError(
      "a newer banditd has upgraded the store; use another replica, and upgrade this one");
}

}  // namespace banditd
