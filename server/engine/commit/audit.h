// The record of operators' changes, written in the transaction of each change.
#pragma once

#include <optional>
#include <string>

#include "bandit/v1/experiments.pb.h"
#include "server/base/scope.h"
#include "server/engine/commit/commit_loop.h"

namespace banditd {

// What an operator asked for.
struct AuditedAction {
  std::string caller;
  std::string action;
  std::string experiment;
  // Whether it is to be checked and not carried out.
  bool validate_only = false;
  // If it is not empty, it must be the experiment's.
  std::string etag;
};

// A description of what was changed, or nullopt if nothing was.
using Detail = absl::StatusOr<std::optional<std::string>>;

// Executes `body` in a transaction. If it changed anything, the action is recorded in the same
// transaction and then logged.
absl::Status TransactAudited(CommitLoop& loop, const AuditedAction& action,
                             absl::FunctionRef<Detail(Transaction&)> body);

// Reads one page of the recorded changes in `scope`, newest first. Call it inside a transaction.
absl::Status ReadChanges(Store& store, const v1::ListChangesRequest& request, const Scope& scope,
                         int page_size, v1::ListChangesResponse& response);

}  // namespace banditd
