#pragma once

#include <memory>
#include <string>

#include "server/store/connection.h"

namespace banditd {

// A connection to PostgreSQL, made when it is first needed and again after any failure. No call
// waits on a silent server for more than a few seconds. `uri` is as libpq takes it, and is never
// repeated in an error.
absl::StatusOr<std::unique_ptr<Connection>> OpenPostgres(const std::string& uri);

}  // namespace banditd
