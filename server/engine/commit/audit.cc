#include "server/engine/commit/audit.h"

#include <limits>

#include "absl/strings/numbers.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"

namespace banditd {
namespace {

// A limited token's page is found among this many changes, which the commit thread reads in some
// milliseconds.
constexpr int kMaxChangesScanned = 5000;

}  // namespace

absl::Status TransactAudited(CommitLoop& loop, const AuditedAction& action,
                             absl::FunctionRef<Detail(Transaction&)> body) {
  return loop.Transact([&](Transaction& transaction) -> absl::Status {
    ASSIGN_OR_RETURN(const std::optional<std::string> detail, body(transaction));
    if (!detail) return absl::OkStatus();
    return transaction.RecordChange(action.caller, action.action, action.experiment, *detail);
  });
}

absl::Status ReadChanges(Store& store, const v1::ListChangesRequest& request, const Scope& scope,
                         int page_size, v1::ListChangesResponse& response) {
  int64_t before = std::numeric_limits<int64_t>::max();
  if (!request.page_token().empty() && !absl::SimpleAtoi(request.page_token(), &before)) {
    return Invalid("page_token", "is not one that ListChanges returned");
  }
  const bool sifts = scope.is_limited() && request.experiment().empty();
  const int limit = sifts ? kMaxChangesScanned : page_size;
  int scanned = 0;
  return store.ReadAudit(
      request.experiment(), before, limit + 1, [&](const Store::AuditEntry& entry) {
        if (response.changes_size() == page_size || ++scanned > limit) {
          if (response.next_page_token().empty())
            response.set_next_page_token(absl::StrCat(entry.sequence + 1));
          return absl::OkStatus();
        }
        if (sifts && (entry.experiment.empty() || !scope.Has(std::string(entry.experiment))))
          return absl::OkStatus();
        v1::Change& change = *response.add_changes();
        if (entry.damaged || !change.ParseFromString(std::string(entry.change))) {
          change.Clear();
          change.set_detail("the store's record of this change is damaged");
        }
        return absl::OkStatus();
      });
}

}  // namespace banditd
