#include "client/ctl/retractor.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "client/ctl/progress.h"
#include "server/base/text.h"
#include "server/engine/ids/id_header.h"

namespace banditd {
namespace {

using Steady = std::chrono::steady_clock;

// Ids are sorted in runs of this many, which take about 200 MB, so that the server reads and writes
// each row of its store once for a run.
constexpr size_t kMaxWaiting = size_t{1} << 20;
// This keeps the client's batches full, and another selector's rewards wait behind few.
constexpr int64_t kStride = 2048;
// This outlasts a restart of the server or a failover of its database.
constexpr auto kRetryFor = std::chrono::seconds(30);
constexpr size_t kShownFailures = 10;

bool IsTerminal() { return isatty(STDERR_FILENO) != 0; }

// A log gets a line now and then, and a terminal a bar that moves.
Steady::time_point NextProgressTime() {
  return Steady::now() + std::chrono::milliseconds(IsTerminal() ? 100 : 2000);
}

}  // namespace

Retractor::Retractor(const Endpoint& endpoint, int64_t total)
    : total_(total),
      next_progress_(NextProgressTime()),
      client_({.endpoint = endpoint, .retry_for = kRetryFor}) {}

void Retractor::Add(ListedRetraction item) {
  waiting_.push_back(std::move(item));
  if (waiting_.size() == kMaxWaiting) SendWaiting();
}

void Retractor::SendWaiting() {
  std::vector<std::pair<std::pair<uint64_t, uint64_t>, ListedRetraction*>> order;
  order.reserve(waiting_.size());
  for (ListedRetraction& item : waiting_) order.emplace_back(IssueOrder(item.decision_id), &item);
  std::ranges::sort(order);
  for (const auto& [key, item] : order) {
    if (sent_ % kStride == 0) {
      WaitUntilUnanswered(kStride);
      const Lock lock(mutex_);
      if (gave_up_) break;
    }
    ++sent_;
    client_.Record(
        {.decision_id = std::move(item->decision_id),
         .metric = std::move(item->metric),
         .event_id = std::move(item->event_id),
         .is_retraction = true},
        [this, line = item->line](const Client::Receipt& receipt) { Count(line, receipt); });
  }
  waiting_.clear();
}

void Retractor::WaitUntilUnanswered(int64_t most) {
  Lock lock(mutex_);
  awaited_ = sent_ - most;
  while (answered_ < awaited_) has_answers_.wait(lock);
  if (Steady::now() < next_progress_) return;
  next_progress_ = NextProgressTime();
  if (IsTerminal())
    return ShowProgress(static_cast<double>(answered_) /
                        static_cast<double>(std::max<int64_t>(total_, 1)));
  std::cerr << FormatCount(answered_) << " of " << FormatCount(total_) << " are done.\n";
}

void Retractor::Count(int64_t line, const Client::Receipt& receipt) {
  const Lock lock(mutex_);
  if (receipt.status.ok()) {
    ++counts_[std::string(bandit::v1::Outcome_Name(receipt.outcome))];
  } else {
    const grpc::StatusCode code = receipt.status.error_code();
    ++counts_[absl::StatusCodeToString(static_cast<absl::StatusCode>(code))];
    ++failed_;
    gave_up_ |= IsWorthRetrying(code);
    failures_.emplace(line, receipt.status);
    if (failures_.size() > kShownFailures) failures_.erase(std::prev(failures_.end()));
  }
  if (++answered_ == awaited_) has_answers_.notify_one();
}

Retractor::Result Retractor::Finish() {
  SendWaiting();
  WaitUntilUnanswered(0);
  if (IsTerminal()) EraseProgress();
  const Lock lock(mutex_);
  if (sent_ < total_) counts_["NOT_SENT"] = total_ - sent_;
  if (failures_.empty()) return {counts_};
  std::string message = absl::StrCat(FormatCount(failed_), " of ", FormatCount(total_), " failed");
  if (gave_up_) message += ", as the server is unavailable; it is safe to run this again";
  for (const auto& [line, status] : failures_) {
    absl::StrAppend(&message, "\n  ", line > 0 ? absl::StrCat("line ", line, ": ") : "",
                    status.error_message());
  }
  const auto code = gave_up_ ? grpc::UNAVAILABLE : failures_.begin()->second.error_code();
  return {counts_, {static_cast<absl::StatusCode>(code), message}};
}

}  // namespace banditd
