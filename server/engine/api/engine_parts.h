#pragma once

#include <memory>

#include "server/base/scope.h"
#include "server/base/status_macros.h"
#include "server/engine/api/decision_log.h"
#include "server/engine/api/telemetry.h"
#include "server/engine/commit/commit_loop.h"
#include "server/engine/ids/current_keyring.h"
#include "server/engine/ids/id_counter.h"

namespace banditd {

// The parts of the Engine that the API's handlers use.
struct EngineParts {
  // Returns UNAVAILABLE until the store has been read once, and while it is newer than this server.
  absl::StatusOr<std::shared_ptr<const Keyring>> KeyringIfReady() const {
    RETURN_IF_ERROR(health.CheckCompatible());
    if (auto current = keyring.Get()) return current;
    return absl::UnavailableError("the server has not been able to read its store yet");
  }
  absl::Status CheckReady() const { return KeyringIfReady().status(); }

  // Opens a decision id. Cut off from the store, this server may have missed the key of a good one,
  // which is then UNAVAILABLE.
  absl::StatusOr<Decision> Open(const Keyring& keys, absl::string_view id) const {
    absl::StatusOr<Decision> decision = keys.Open(id);
    if (!decision.ok() && keys.LacksKeyOf(id)) RETURN_IF_ERROR(health.CheckReachable());
    return decision;
  }

  const Clock& clock;
  const StoreHealth& health;
  const CurrentKeyring& keyring;
  IdCounter& id_counter;
  Registry& registry;
  Planner& planner;
  CommitLoop& commit_loop;
  Telemetry& telemetry;
  // It is null if decisions are not logged.
  DecisionLog* decision_log;
};

}  // namespace banditd
