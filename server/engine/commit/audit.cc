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

void AddChange(const Store::AuditEntry& entry, v1::Change& change) {
  if (!entry.damaged && change.ParseFromString(std::string(entry.change))) return;
  change.Clear();
  change.set_detail("the store's record of this change is damaged");
}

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
  int scanned = 0;
  const auto visit = [&](const Store::AuditEntry& entry) {
    ++scanned;
    before = entry.sequence;
    if (!response.next_page_token().empty()) return absl::OkStatus();
    if (response.changes_size() == page_size || scanned > kMaxChangesScanned) {
      response.set_next_page_token(absl::StrCat(entry.sequence + 1));
    } else if (!sifts || (!entry.experiment.empty() && scope.Has(std::string(entry.experiment)))) {
      AddChange(entry, *response.add_changes());
    }
    return absl::OkStatus();
  };
  // One read is enough, unless changes are left out. Each further one is as long as all before it.
  for (int wanted = page_size + 1; response.next_page_token().empty(); wanted *= 2) {
    RETURN_IF_ERROR(store.ReadAudit(request.experiment(), before, wanted - scanned, visit));
    if (scanned < wanted) break;
  }
  return absl::OkStatus();
}

}  // namespace banditd
