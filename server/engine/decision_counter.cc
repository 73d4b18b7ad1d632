#include "server/engine/decision_counter.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace banditd {
namespace {

// The numbers that begin a period.
enum Header { kFirst, kLength, kRunning, kDecisions, kArms, kHeaderSize };

}  // namespace

absl::Status AddCounts(Counts counts, Statistics& statistics) {
  const auto damaged = [] { return absl::DataLossError("the store holds damaged counts"); };
  thread_local ArmSums arms;
  while (!counts.empty()) {
    if (counts.size() < kHeaderSize ||
        static_cast<uint64_t>(counts[kArms]) > (counts.size() - kHeaderSize) / 2) {
      return damaged();
    }
    const Counts pairs = counts.subspan(kHeaderSize, 2 * counts[kArms]);
    arms.clear();
    for (size_t i = 0; i < pairs.size(); i += 2) {
      if (!std::in_range<uint16_t>(pairs[i])) return damaged();
      arms[static_cast<int>(pairs[i])].selections = pairs[i + 1];
    }

    const Millis last = counts[kFirst] + counts[kLength];
    const bool running = counts[kRunning] != 0;
    statistics.as_of = std::max(statistics.as_of, last);
    (running ? statistics.running_decisions : statistics.other_decisions) += counts[kDecisions];
    if (!arms.empty()) {
      (running ? statistics.learned : statistics.unlearned) += arms;
      statistics.hours[last / kHour] += arms;
      if (running) statistics.history.At(counts[kFirst], last) += arms;
    }
    counts = counts.subspan(kHeaderSize + pairs.size());
  }
  return absl::OkStatus();
}

Statistics& Uncommitted::MutableNotes() {
  if (notes == nullptr) notes = std::make_unique<Statistics>();
  return *notes;
}

void Uncommitted::AddTo(Statistics& statistics) const {
  AddCounts(counts, statistics).IgnoreError();  // These have not left memory.
  if (notes != nullptr) statistics += *notes;
}

void Uncommitted::Compact() {
  if (counts.empty()) return;
  Uncommitted{std::exchange(counts, {})}.AddTo(MutableNotes());
  notes->Fold();
}

void Uncommitted::clear() {
  counts.clear();
  notes = nullptr;
}

void DecisionCounter::SetTime(Millis now, Millis grain, int arms) {
  if (!open_) waiting_since_ = now;
  if (std::cmp_less(selections_.size(), arms)) selections_.resize(arms);
  const uint64_t width = std::bit_floor<uint64_t>(std::max(grain, (now - waiting_since_) / 4));
  if (static_cast<uint64_t>(first_ ^ now) >= width || first_ / kHour != now / kHour) {
    ClosePeriod(closed_.counts);
  }
  first_ = open_ ? std::min(first_, now) : now;
  last_ = open_ ? std::max(last_, now) : now;
  open_ = true;
}

void DecisionCounter::Switch() {
  ClosePeriod(closed_.counts);
  open_ = true;
  running_ = !running_;
}

void DecisionCounter::AppendPeriod(std::vector<int64_t>& counts) const {
  if (!open_) return;
  const size_t header = counts.size();
  counts.insert(counts.end(), {first_, last_ - first_, running_ ? 1 : 0, decisions_, 0});
  for (int arm = 0; arm < std::ssize(selections_); ++arm) {
    if (selections_[arm] == 0) continue;
    counts.push_back(arm);
    counts.push_back(selections_[arm]);
    ++counts[header + kArms];
  }
}

void DecisionCounter::ClosePeriod(std::vector<int64_t>& counts) {
  AppendPeriod(counts);
  std::ranges::fill(selections_, 0);
  decisions_ = 0;
  open_ = false;
}

void DecisionCounter::AddTo(Statistics& statistics) const {
  closed_.AddTo(statistics);
  Uncommitted current;
  AppendPeriod(current.counts);
  current.AddTo(statistics);
}

void DecisionCounter::MoveTo(Uncommitted& uncommitted) {
  uncommitted.counts.insert(uncommitted.counts.end(), closed_.counts.begin(), closed_.counts.end());
  ClosePeriod(uncommitted.counts);
  if (uncommitted.notes == nullptr) {
    uncommitted.notes = std::move(closed_.notes);
  } else if (closed_.notes != nullptr) {
    *uncommitted.notes += *closed_.notes;
  }
  closed_.clear();
}

}  // namespace banditd
