#include "server/engine/serving/counts.h"

#include <algorithm>
#include <utility>

#include "server/base/status_macros.h"
#include "server/engine/definition/limits.h"
#include "server/policy/statistics/add_delta.h"

namespace banditd {
namespace {

// The numbers that begin a period.
enum Header { kFirst, kLength, kKind, kDecisions, kArms, kHeaderSize };

absl::Status AddCounts(Counts counts, Statistics& statistics) {
  const auto damaged = [] { return absl::DataLossError("the store holds damaged counts"); };
  thread_local ArmSums arms;
  while (!counts.empty()) {
    if (counts.size() < kHeaderSize ||
        static_cast<uint64_t>(counts[kArms]) > (counts.size() - kHeaderSize) / 2 ||
        !IsTime(counts[kFirst]) || !IsTime(counts[kLength]) || !IsCount(counts[kDecisions])) {
      return damaged();
    }
    const Counts pairs = counts.subspan(kHeaderSize, 2 * counts[kArms]);
    arms.clear();
    for (size_t i = 0; i < pairs.size(); i += 2) {
      if (!std::in_range<uint16_t>(pairs[i]) || !IsCount(pairs[i + 1])) return damaged();
      arms[static_cast<int>(pairs[i])].selections = pairs[i + 1];
    }

    const Millis last = counts[kFirst] + counts[kLength];
    const auto kind = static_cast<CountKind>(counts[kKind]);
    const bool running = kind != CountKind::kNotRunning;
    statistics.as_of = std::max(statistics.as_of, last);
    (running ? statistics.running_decisions : statistics.other_decisions) += counts[kDecisions];
    if (kind == CountKind::kTargeted) {
      statistics.history.At(counts[kFirst], last).targeted += arms;
    } else if (!arms.empty()) {
      (running ? statistics.learned : statistics.raw_only) += arms;
      statistics.hours[last / kHour] += arms;
      if (running) statistics.history.At(counts[kFirst], last).arms += arms;
    }
    counts = counts.subspan(kHeaderSize + pairs.size());
  }
  return absl::OkStatus();
}

}  // namespace

void AppendPeriod(Millis first, Millis last, CountKind kind, int64_t decisions,
                  std::span<const int64_t> selections, std::vector<int64_t>& counts) {
  const size_t header = counts.size();
  counts.insert(counts.end(), {first, last - first, static_cast<int64_t>(kind), decisions, 0});
  for (int arm = 0; arm < std::ssize(selections); ++arm) {
    if (selections[arm] == 0) continue;
    counts.push_back(arm);
    counts.push_back(selections[arm]);
    ++counts[header + kArms];
  }
}

absl::Status AddTraffic(Counts counts, const Statistics* delta, Statistics& statistics) {
  RETURN_IF_ERROR(AddCounts(counts, statistics));
  if (delta != nullptr) AddDelta(*delta, statistics);
  statistics.Coarsen();
  return absl::OkStatus();
}

void AddToMetrics(Counts counts, std::span<const int> metrics, Statistics& statistics) {
  for (const int metric : metrics) {
    AddCounts(counts, statistics.Of(metric)).IgnoreError();
    statistics.Of(metric).hours.clear();
  }
}

Statistics& UncommittedCounts::MutableSums() {
  if (sums == nullptr) sums = std::make_unique<Statistics>();
  return *sums;
}

void UncommittedCounts::AddTo(Statistics& statistics) const {
  AddCounts(counts, statistics).IgnoreError();  // They never left memory, so they are sound.
  if (sums != nullptr) statistics += *sums;
}

void UncommittedCounts::Compact() {
  if (counts.empty()) return;
  UncommittedCounts{std::exchange(counts, {})}.AddTo(MutableSums());
  sums->Coarsen();
}

void UncommittedCounts::clear() {
  counts.clear();
  sums = nullptr;
}

}  // namespace banditd
