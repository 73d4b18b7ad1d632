#pragma once

#include <map>
#include <thread>

#include "client/lib/batcher.h"
#include "client/lib/client.h"

namespace banditd {

// Sends impressions and rewards until each has an outcome or is given up. Thread-safe.
class Recorder {
 public:
  using Stub = bandit::v1::Allocator::StubInterface::async_interface;
  using Done = std::function<void(Client::Receipt)>;

  Recorder(Stub& stub, const Client::Options& options);
  ~Recorder();

  void Record(Client::Feedback feedback, Done done);

 private:
  using Steady = std::chrono::steady_clock;

  struct Job {
    Client::Feedback feedback;
    Done done;
    Steady::time_point start = Steady::now();
  };
  using JobPtr = std::shared_ptr<Job>;

  void Send(const JobPtr& job);
  void Answered(const JobPtr& job, const grpc::Status& status, bandit::v1::Outcome outcome);
  void Report(const Job& job, const Client::Receipt& receipt) const;
  void RetryLoop();

  const Client::Options& options_;

  std::mutex mutex_;
  std::condition_variable changed_;
  size_t unanswered_ = 0;
  std::multimap<Steady::time_point, JobPtr> retries_;
  // Set once the destructor has begun.
  std::optional<Steady::time_point> give_up_at_;

  Batcher<bandit::v1::BatchRecordRewardRequest, bandit::v1::BatchRecordRewardResponse> rewards_;
  Batcher<bandit::v1::BatchRecordImpressionRequest, bandit::v1::BatchRecordImpressionResponse>
      impressions_;
  std::thread thread_;
};

}  // namespace banditd
