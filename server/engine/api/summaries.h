#pragma once

#include <array>
#include <chrono>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bandit/v1/experiments.pb.h"
#include "server/base/condition.h"
#include "server/base/duty_cycle.h"
#include "server/base/scope.h"
#include "server/base/work_queue.h"
#include "server/engine/commit/clock.h"
#include "server/engine/serving/registry.h"

namespace banditd {

// A cache of every experiment's summary. A summary costs as much as a report, so threads of its own
// make them, only while somebody lists them, and only for experiments that may have changed. It
// wakes none. Thread-safe.
class Summaries {
 public:
  // For a person, the summaries that are due are made at once. For a monitor they take a tenth of a
  // core, so that a scrape of thousands of experiments does not slow their decisions.
  enum class Reader { kPerson, kMonitor };

  Summaries(Registry& registry, const Clock& clock) : registry_(registry), clock_(clock) {}
  ~Summaries();

  // It waits a moment for the summaries that are due. The request must be valid.
  v1::ListSummariesResponse List(const v1::ListSummariesRequest& request, int page_size,
                                 const Scope& scope, Reader reader);

 private:
  // This is a judgement. It is enough for some hundreds of summaries.
  static constexpr auto kMaxWait = std::chrono::milliseconds(200);

  struct Row {
    v1::Summary summary;
    // The registry's latest revision of the experiment, and the one that the summary is of.
    uint64_t revision = 0;
    std::optional<uint64_t> summarised;
    // The same for the number of its sleep.
    uint64_t sleep = 0;
    uint64_t summarised_sleep = 0;
    PlanSize size = PlanSize::kSmall;
    bool is_due = false;
    // The time from which it may be out of date even with no traffic.
    Millis expires = 0;
    // When it was made, on the steady clock, and how many seconds that took.
    Millis made = 0;
    double cost = 0;
  };
  using Rows = std::map<std::string, Row>;

  // Each PlanSize has a lane, so that no summary waits for one that is far slower.
  struct Lane {
    bool IsWorthWaitingFor() const { return is_working && (is_hurried || !has_rested); }

    std::deque<std::string> due;
    bool is_working = false;
    // These two last until nothing is due.
    bool is_hurried = false;
    bool has_rested = false;
    DutyCycle duty{kMaxWait};
  };

  // Has all that is due made without a rest, and this page first.
  void Hurry(const v1::ListSummariesResponse& page) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Brings the rows into step with the registry, and queues those that are due.
  void FindDue() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Enqueue(Rows::value_type& row, bool first) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  v1::ListSummariesResponse Select(const v1::ListSummariesRequest& request, int page_size,
                                   const Scope& scope) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Waits until the lane may work.
  void Rest(Lane& lane, Lock& lock) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Makes the lane's next summary. Returns false if it has none left.
  bool MakeNext(size_t index);
  // Sets a row's `summary`, `expires` and `made`.
  Row Summarise(const std::string& name);

  Registry& registry_;
  const Clock& clock_;
  // It is taken before the registry's lock.
  Mutex mutex_;
  Condition lane_changed_;
  Rows rows_ ABSL_GUARDED_BY(mutex_);
  std::array<Lane, kPlanSizes> lanes_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  WorkQueue threads_{kPlanSizes};
};

}  // namespace banditd
