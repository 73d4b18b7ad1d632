#pragma once

#include <map>
#include <memory>
#include <optional>
#include <thread>

#include "client/lib/batcher.h"
#include "client/lib/client.h"
#include "client/lib/transport.h"
#include "server/base/condition.h"
#include "server/base/mutex.h"

namespace banditd {

// Sends feedback, and retries each item until it has an outcome or its time runs out. The
// server deduplicates them, so retrying is safe. Thread-safe.
class Recorder {
 public:
  using Done = std::function<void(Client::Receipt)>;

  // The transports and the options must outlive the recorder.
  Recorder(RewardTransport& rewards, ImpressionTransport& impressions,
           RetractionTransport& retractions, const Client::Options& options);
  // Waits until every item has been reported. Retries stop after `flush_for`.
  ~Recorder();

  // Returns without waiting for the server. `done` may be null; if not, it is called exactly once.
  void Record(Client::Feedback feedback, Done done) ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  using Steady = std::chrono::steady_clock;

  struct Job {
    Client::Feedback feedback;
    Done done;
    Steady::time_point start = Steady::now();
  };
  using JobPtr = std::shared_ptr<Job>;

  void Send(const JobPtr& job) ABSL_LOCKS_EXCLUDED(mutex_);
  void OnResponse(const JobPtr& job, const grpc::Status& status, bandit::v1::Outcome outcome)
      ABSL_LOCKS_EXCLUDED(mutex_);
  void Report(const Job& job, const Client::Receipt& receipt) const ABSL_LOCKS_EXCLUDED(mutex_);
  // Waits until a retry is due. Returns null once the destructor has begun and nothing is
  // unanswered.
  JobPtr NextRetry() ABSL_LOCKS_EXCLUDED(mutex_);

  const Client::Options& options_;

  Mutex mutex_;
  Condition wake_;
  // The number of accepted items that have not been reported, whether queued, in flight or awaiting
  // a retry.
  size_t unanswered_ ABSL_GUARDED_BY(mutex_) = 0;
  // The items that await a retry, by the time at which it is due.
  std::multimap<Steady::time_point, JobPtr> retries_ ABSL_GUARDED_BY(mutex_);
  // This is set when the destructor begins.
  std::optional<Steady::time_point> flush_deadline_ ABSL_GUARDED_BY(mutex_);

  Batcher<bandit::v1::BatchRecordRewardRequest, bandit::v1::BatchRecordRewardResponse> rewards_;
  Batcher<bandit::v1::BatchRecordImpressionRequest, bandit::v1::BatchRecordImpressionResponse>
      impressions_;
  Batcher<bandit::v1::BatchRetractRewardRequest, bandit::v1::BatchRetractRewardResponse>
      retractions_;
  std::thread retry_thread_;
};

}  // namespace banditd
