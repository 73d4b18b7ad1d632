#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "server/policy/statistics/statistics.h"

namespace banditd {

// Decisions by period and arm, in the flat form that stored::Record::Mutation gives. Every busy
// experiment commits some ten times a second, and these cost a fraction of what Statistics would.
using Counts = std::span<const int64_t>;

// The numbers are part of the store format.
enum class CountKind : int64_t {
  kNotRunning = 0,
  kRunning = 1,
  // Those of a running period's selections that were targeted.
  kTargeted = 2,
};

// Appends a period to `counts`. `selections` is indexed by arm number.
void AppendPeriod(Millis first, Millis last, CountKind kind, int64_t decisions,
                  std::span<const int64_t> selections, std::vector<int64_t>& counts);

// Adds the counts and the delta of one mutation, and coarsens the history. `delta` may be null.
// Every server builds its statistics by these same steps. Returns DATA_LOSS if the counts are
// damaged.
absl::Status AddTraffic(Counts counts, const Statistics* delta, Statistics& statistics);

// Adds the selections among `counts`, which never left memory, to the statistics of each metric.
void AddToMetrics(Counts counts, std::span<const int> metrics, Statistics& statistics);

// What decisions have added to an experiment and is not committed yet.
struct UncommittedCounts {
  std::vector<int64_t> counts;
  // Whatever does not fit that form, such as the sums of contexts. It is null if there is nothing.
  std::unique_ptr<Statistics> sums;

  Statistics& MutableSums();
  void AddTo(Statistics& statistics) const;
  // Moves the counts into `sums`, where they take bounded room however long the store is down.
  void Compact();
  void clear();
};

}  // namespace banditd
