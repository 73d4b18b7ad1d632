#pragma once

#include "server/store/connection.h"

namespace banditd {

// The version of the store format that this build reads and writes.
int64_t SchemaVersion();

// FAILED_PRECONDITION unless `version` is SchemaVersion().
absl::Status CheckVersion(int64_t version);

// Inside a transaction: the store's version, or 0 for an empty database.
absl::StatusOr<int64_t> ReadVersion(Connection& connection);

// Inside a write transaction: brings the store up to this build's version. One from a newer build
// is refused untouched.
absl::Status Migrate(Connection& connection);

// Copies one moment of a store, which may be live, into an empty database.
absl::Status CopyStore(Connection& from, Connection& to);

}  // namespace banditd
