#include "server/engine/commit/audit.h"

#include <spdlog/spdlog.h>

#include <limits>

#include "absl/strings/numbers.h"
#include "google/protobuf/util/time_util.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace banditd {
namespace {

// This bounds the million changes that are kept to about a gigabyte.
constexpr size_t kMaxDetailBytes = 1000;

}  // namespace

absl::Status TransactAudited(CommitLoop& loop, const AuditedAction& action,
                             absl::FunctionRef<Detail(Transaction&)> body) {
  std::optional<std::string> detail;
  RETURN_IF_ERROR(loop.Transact([&](Transaction& transaction) -> absl::Status {
    ASSIGN_OR_RETURN(detail, body(transaction));
    if (!detail) return absl::OkStatus();
    v1::Change change;
    *change.mutable_time() =
        google::protobuf::util::TimeUtil::MillisecondsToTimestamp(transaction.now());
    change.set_caller(action.caller);
    change.set_action(action.action);
    change.set_experiment(action.experiment);
    change.set_detail(Shorten(*detail, kMaxDetailBytes));
    return transaction.store().AppendAudit({0, action.experiment, change.SerializeAsString()});
  }));
  if (detail) spdlog::info("{} {} by {}", action.action, action.experiment, Quote(action.caller));
  return absl::OkStatus();
}

absl::Status ReadChanges(Store& store, const v1::ListChangesRequest& request, int page_size,
                         v1::ListChangesResponse& response) {
  int64_t before = std::numeric_limits<int64_t>::max();
  if (!request.page_token().empty() && !absl::SimpleAtoi(request.page_token(), &before)) {
    return Invalid("page_token", "is not one that ListChanges returned");
  }
  return store.ReadAudit(
      request.experiment(), before, page_size + 1, [&](const Store::AuditEntry& entry) {
        if (response.changes_size() == page_size) {
          response.set_next_page_token(absl::StrCat(entry.sequence + 1));
        } else if (v1::Change& change = *response.add_changes();
                   entry.damaged || !change.ParseFromString(std::string(entry.change))) {
          change.Clear();
          change.set_detail("the store's record of this change is damaged");
        }
        return absl::OkStatus();
      });
}

}  // namespace banditd
