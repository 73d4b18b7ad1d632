#pragma once

#include "server/store/connection.h"

namespace banditd {

// The version of the store format that this build reads and writes.
int64_t SchemaVersion();

// Returns FAILED_PRECONDITION for a version that this build can neither use nor migrate.
absl::Status CheckVersion(int64_t version);

// Returns DATA_LOSS unless banditd_head has this many rows in a sound store.
absl::Status CheckHeadRows(int64_t rows);

// Returns the store's version, or 0 for an empty database. Call it inside a transaction.
absl::StatusOr<int64_t> ReadVersion(Connection& connection);

// Takes a store from one version to a later one, where 0 is an empty database. Call it inside a
// write transaction.
absl::Status ApplyMigrations(Connection& connection, int64_t from, int64_t to);

// Brings the store up to this build's version. Call it inside a write transaction, which makes it
// all or nothing. A store from a newer build is refused untouched.
absl::Status Migrate(Connection& connection);

// Begins to read a store of any format that this build knows, without upgrading it. Returns its
// version.
absl::StatusOr<int64_t> BeginReadingStore(Connection& connection);

}  // namespace banditd
