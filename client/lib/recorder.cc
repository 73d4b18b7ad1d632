#include "client/lib/recorder.h"

#include <algorithm>
#include <cassert>
#include <iostream>
#include <random>

#include "server/base/utf8.h"

namespace banditd {
namespace {

namespace v1 = ::bandit::v1;

// This exceeds the 5 s that a server waits for an unresponsive store, so the server's own error
// arrives first.
constexpr auto kCallTimeout = std::chrono::seconds(7);
// These are a judgement: shorter backoffs deliver sooner after an outage, and put more load on a
// server that is recovering.
constexpr std::chrono::nanoseconds kMinBackoff = std::chrono::milliseconds(20);
constexpr std::chrono::nanoseconds kMaxBackoff = std::chrono::seconds(2);

grpc::Status CheckFeedback(const Client::Feedback& feedback) {
  if (!IsUtf8(feedback.metric)) return NotUtf8("metric");
  if (!IsUtf8(feedback.event_id)) return NotUtf8("event_id");
  if (feedback.is_impression && feedback.is_retraction)
    return {grpc::INVALID_ARGUMENT, "is_retraction: an impression cannot be retracted"};
  return {};
}

// Makes the request for a reward or a retraction.
template <typename Request>
Request RequestFor(const Client::Feedback& feedback) {
  Request request;
  request.set_decision_id(feedback.decision_id);
  if (!feedback.metric.empty()) request.set_metric(feedback.metric);
  if (!feedback.event_id.empty()) request.set_event_id(feedback.event_id);
  return request;
}

}  // namespace

Recorder::Recorder(RewardTransport& rewards, ImpressionTransport& impressions,
                   RetractionTransport& retractions, const Client::Options& options)
    : options_(options),
      rewards_(rewards, kCallTimeout),
      impressions_(impressions, kCallTimeout),
      retractions_(retractions, kCallTimeout),
      retry_thread_([this] {
        while (const JobPtr job = NextRetry()) Send(job);
      }) {}

Recorder::~Recorder() {
  {
    const Lock lock(mutex_);
    flush_deadline_ = Steady::now() + options_.flush_for;
  }
  wake_.Notify();
  retry_thread_.join();
}

void Recorder::Record(Client::Feedback feedback, Done done) {
  // An id comes from a click URL, so it may hold any bytes. One that is not valid UTF-8 would make
  // the server refuse its whole batch.
  const auto is_not_ascii = [](char byte) { return static_cast<unsigned char>(byte) > '~'; };
  std::ranges::replace_if(feedback.decision_id, is_not_ascii, '?');
  const auto job = std::make_shared<Job>(Job{std::move(feedback), std::move(done)});
  if (const grpc::Status status = CheckFeedback(job->feedback); !status.ok())
    return Report(*job, {.status = status});
  bool has_room = false;
  {
    const Lock lock(mutex_);
    // Impressions may use only half of the capacity, which keeps the rest for rewards.
    has_room = unanswered_ * (job->feedback.is_impression ? 2 : 1) < options_.most_unanswered;
    if (has_room) ++unanswered_;
    assert(unanswered_ <= options_.most_unanswered);
  }
  if (has_room) return Send(job);
  Report(*job, {.status = {grpc::RESOURCE_EXHAUSTED, "too much feedback is unanswered"}});
}

void Recorder::Send(const JobPtr& job) {
  const auto done = [this, job](const grpc::Status& status, const auto& response) {
    OnResponse(job, status, response.outcome());
  };
  if (job->feedback.is_impression) {
    v1::RecordImpressionRequest request;
    request.set_decision_id(job->feedback.decision_id);
    return impressions_.Submit(std::move(request), done);
  }
  if (job->feedback.is_retraction)
    return retractions_.Submit(RequestFor<v1::RetractRewardRequest>(job->feedback), done);
  auto request = RequestFor<v1::RecordRewardRequest>(job->feedback);
  if (job->feedback.reward) request.set_reward(*job->feedback.reward);
  rewards_.Submit(std::move(request), done);
}

void Recorder::OnResponse(const JobPtr& job, const grpc::Status& status, v1::Outcome outcome) {
  const auto now = Steady::now();
  if (IsWorthRetrying(status.error_code()) && now < job->start + options_.retry_for) {
    // The backoff is half of the time spent so far, so it grows exponentially. Jitter scales it by
    // 50% to 99%, so that clients do not all retry together.
    thread_local std::minstd_rand random(std::random_device{}());
    const auto backoff = std::clamp((now - job->start) / 2, kMinBackoff, kMaxBackoff);
    const Lock lock(mutex_);
    if (!flush_deadline_ || now < *flush_deadline_) {
      retries_.emplace(now + backoff * (50 + static_cast<int>(random() % 50)) / 100, job);
      wake_.Notify();
      return;
    }
  }
  Report(*job, {outcome, status});
  const Lock lock(mutex_);
  // This job and every one that awaits a retry are counted.
  assert(unanswered_ > retries_.size());
  if (--unanswered_ == 0 && flush_deadline_) wake_.Notify();
}

void Recorder::Report(const Job& job, const Client::Receipt& receipt) const {
  if (job.done) return job.done(receipt);
  if (receipt.status.ok()) return;
  if (options_.on_given_up) return options_.on_given_up(job.feedback, receipt.status);
  const std::string what = job.feedback.is_impression   ? "an impression"
                           : job.feedback.is_retraction ? "a retraction"
                                                        : "a reward";
  std::cerr << "banditd: gave up on " + what + ": " + receipt.status.error_message() + "\n";
}

Recorder::JobPtr Recorder::NextRetry() {
  Lock lock(mutex_);
  while (!flush_deadline_ || unanswered_ > 0) {
    if (retries_.empty()) {
      wake_.Wait(lock);
      continue;
    }
    // At the flush deadline every waiting item is sent one last time.
    const auto due =
        std::min(retries_.begin()->first, flush_deadline_.value_or(Steady::time_point::max()));
    if (Steady::now() < due) {
      wake_.WaitUntil(lock, due);
      continue;
    }
    return std::move(retries_.extract(retries_.begin()).mapped());
  }
  assert(retries_.empty());
  return nullptr;
}

}  // namespace banditd
