#include "server/engine/serving/decision_counter.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace banditd {

void DecisionCounter::SetTime(Millis now, Millis max_width, int arms) {
  if (!open_) waiting_since_ = now;
  if (std::cmp_less(selections_.size(), arms)) selections_.resize(arms);
  const uint64_t width = std::bit_floor<uint64_t>(std::max(max_width, (now - waiting_since_) / 4));
  if (static_cast<uint64_t>(first_ ^ now) >= width || first_ / kHour != now / kHour) {
    ClosePeriod(closed_.counts);
    if (closed_.sums != nullptr) closed_.sums->Coarsen();
  }
  first_ = open_ ? std::min(first_, now) : now;
  last_ = open_ ? std::max(last_, now) : now;
  open_ = true;
}

void DecisionCounter::TogglePhase() {
  ClosePeriod(closed_.counts);
  open_ = true;
  running_ = !running_;
}

void DecisionCounter::AppendPeriod(std::vector<int64_t>& counts) const {
  if (!open_) return;
  const CountKind kind = running_ ? CountKind::kRunning : CountKind::kNotRunning;
  banditd::AppendPeriod(first_, last_, kind, decisions_, selections_, counts);
  if (!targeted_.empty())
    banditd::AppendPeriod(first_, last_, CountKind::kTargeted, 0, targeted_, counts);
}

void DecisionCounter::ClosePeriod(std::vector<int64_t>& counts) {
  const size_t earlier = counts.size();
  AppendPeriod(counts);
  if (open_ && !metrics_.empty()) AddToMetrics(Counts(counts).subspan(earlier), metrics_, sums());
  std::ranges::fill(selections_, 0);
  targeted_.clear();
  decisions_ = 0;
  open_ = false;
}

void DecisionCounter::AddDeliveredTo(DeliverySums& sums) const {
  std::vector<std::pair<int, int>> keys;
  keys.reserve(delivered_.size());
  for (const auto& entry : delivered_) keys.push_back(entry.first);
  std::ranges::sort(keys);
  DeliverySums own;
  for (const auto& key : keys) own.Add(key.second, key.first, delivered_.at(key));
  sums += own;
}

void DecisionCounter::AddTo(Statistics& statistics) const {
  if (!delivered_.empty()) AddDeliveredTo(statistics.delivery);
  closed_.AddTo(statistics);
  UncommittedCounts current;
  AppendPeriod(current.counts);
  current.AddTo(statistics);
  AddToMetrics(current.counts, metrics_, statistics);
}

void DecisionCounter::MoveTo(UncommittedCounts& uncommitted) {
  if (!delivered_.empty()) {
    AddDeliveredTo(sums().delivery);
    delivered_.clear();
  }
  uncommitted.counts.insert(uncommitted.counts.end(), closed_.counts.begin(), closed_.counts.end());
  ClosePeriod(uncommitted.counts);
  if (uncommitted.sums == nullptr) {
    uncommitted.sums = std::move(closed_.sums);
  } else if (closed_.sums != nullptr) {
    *uncommitted.sums += *closed_.sums;
  }
  closed_.clear();
}

}  // namespace banditd
