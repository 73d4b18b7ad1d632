#pragma once

#include <algorithm>
#include <cassert>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <iterator>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "client/lib/transport.h"
#include "server/base/condition.h"
#include "server/base/mutex.h"

namespace banditd {

// Merges single requests into batch calls, and never waits to fill one. A request is sent at once
// unless kMaxInFlight calls are in flight. In that case it waits, and is sent with all the other
// waiting requests when one of those calls ends. Thread-safe. No lock is held during a callback, so
// a callback may submit more requests.
template <typename Batch, typename BatchResponse>
class Batcher {
 public:
  using Request = std::remove_pointer_t<decltype(Batch().add_requests())>;
  using Response = std::remove_pointer_t<decltype(BatchResponse().add_responses())>;
  // Is called exactly once for each request. The status is the call's if the call failed, and
  // otherwise the item's own.
  using Done = std::function<void(const grpc::Status&, Response&)>;

  // A judgement: fewer calls in flight would leave one end idle during a round trip, and more would
  // make the batches smaller.
  static constexpr int kMaxInFlight = 3;
  // A judgement within the server's limit of 4,096 items: larger batches spread the cost of a call
  // further, and delay their first item longer.
  static constexpr size_t kMaxItems = 1024;
  // This is the server's limit on the size of a message, which is also gRPC's default.
  static constexpr size_t kMaxBytes = size_t{4} << 20;

  // Each request fails if it has no answer within `timeout`. The transport must outlive the
  // batcher.
  Batcher(Transport<Batch, BatchResponse>& transport, std::chrono::milliseconds timeout)
      : transport_(transport), timeout_(timeout) {}

  // Waits until every request has had its callback.
  ~Batcher() {
    Lock lock(mutex_);
    while (in_flight_ > 0 || expiring_) idle_.wait(lock);
    assert(waiting_.empty());
    closed_ = true;
    has_earlier_deadline_.Notify();
  }

  void Submit(Request request, Done done) ABSL_LOCKS_EXCLUDED(mutex_) {
    std::unique_ptr<Call> call;
    {
      const Lock lock(mutex_);
      waiting_.push_back({std::move(request), std::move(done), Steady::now() + timeout_});
      if (in_flight_ == kMaxInFlight) return;
      ++in_flight_;
      call = TakeWaiting();
    }
    Send(std::move(call));
  }

  // If nothing is in flight, invokes `call` on this thread while it occupies one in-flight slot,
  // and returns true. Otherwise it does nothing and returns false.
  template <typename Function>
  bool CallAlone(Function call) ABSL_LOCKS_EXCLUDED(mutex_) {
    {
      const Lock lock(mutex_);
      if (in_flight_ > 0) return false;
      // Requests wait only behind a call in flight, so this call overtakes none.
      assert(waiting_.empty());
      ++in_flight_;
    }
    call();
    SendNext();
    return true;
  }

 private:
  using Steady = std::chrono::steady_clock;

  struct Item {
    Request request;
    // It is null once it has been called.
    Done done;
    Steady::time_point deadline;
  };

  struct Call {
    std::vector<Item> items;
    // The latest of its items' deadlines. Those that have an earlier one are expired one by one.
    Steady::time_point deadline;
    Batch batch;
    BatchResponse response;
  };

  // Moves the oldest waiting requests into a call, as many as the limits allow and at least one.
  std::unique_ptr<Call> TakeWaiting() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    assert(!waiting_.empty());
    assert(in_flight_ > 0 && in_flight_ <= kMaxInFlight);
    auto call = std::make_unique<Call>();
    for (size_t bytes = 0; !waiting_.empty() && call->items.size() < kMaxItems;
         waiting_.pop_front()) {
      // The 8 bytes are an upper bound on the field tag and length that precede each request.
      bytes += waiting_.front().request.ByteSizeLong() + 8;
      if (bytes > kMaxBytes && !call->items.empty()) break;
      call->items.push_back(std::move(waiting_.front()));
    }
    const auto [earliest, latest] = std::ranges::minmax_element(call->items, {}, &Item::deadline);
    call->deadline = latest->deadline;
    if (call->items.size() == 1) return call;
    merged_.push_back(call.get());
    if (earliest->deadline < next_expiry_) has_earlier_deadline_.Notify();
    return call;
  }

  // Passes the in-flight slot of a call that has ended to the waiting requests, or frees it if
  // there are none. The batcher may be destroyed as soon as the last slot is free.
  void SendNext() ABSL_LOCKS_EXCLUDED(mutex_) {
    std::unique_ptr<Call> call;
    {
      const Lock lock(mutex_);
      assert(in_flight_ > 0);
      if (waiting_.empty()) {
        if (--in_flight_ == 0) idle_.notify_all();
        return;
      }
      call = TakeWaiting();
    }
    Send(std::move(call));
  }

  void Send(std::unique_ptr<Call> owned) ABSL_LOCKS_EXCLUDED(mutex_) {
    // The completion callback takes ownership back. A std::function cannot hold a unique_ptr.
    Call* const call = owned.release();
    // The batch borrows the requests, to avoid copying them.
    for (Item& item : call->items)
      call->batch.mutable_requests()->UnsafeArenaAddAllocated(&item.request);
    transport_.Send(call->batch, call->deadline, call->response,
                    [this, call](const grpc::Status& status) {
                      Finish(std::unique_ptr<Call>(call), status);
                      SendNext();
                    });
  }

  void Finish(std::unique_ptr<Call> call, const grpc::Status& status) ABSL_LOCKS_EXCLUDED(mutex_) {
    const auto size = static_cast<int>(call->items.size());
    assert(call->batch.requests_size() == size);
    call->batch.mutable_requests()->UnsafeArenaExtractSubrange(0, size, nullptr);
    if (size > 1) {
      const Lock lock(mutex_);
      std::erase(merged_, call.get());
    }
    if (!status.ok() || call->response.responses_size() != size) {
      const grpc::Status failure =
          status.ok() ? grpc::Status(grpc::INTERNAL, "the answer is of the wrong length") : status;
      for (const Item& item : call->items) Fail(item.done, failure);
      return;
    }

    // The server did not process an item for which it had no room, so sending it again is safe.
    // That is done only if some other item is settled, so that each round makes progress.
    const auto had_no_room = [](const Response& response) {
      return response.error().code() == grpc::RESOURCE_EXHAUSTED;
    };
    auto& responses = *call->response.mutable_responses();
    const bool may_resend = !std::all_of(responses.begin(), responses.end(), had_no_room);
    std::vector<Item> again;
    for (int i = 0; i < size; ++i) {
      Item& item = call->items[i];
      if (!item.done) continue;
      if (may_resend && had_no_room(responses[i])) {
        again.push_back(std::move(item));
      } else {
        const auto& error = responses[i].error();
        item.done({static_cast<grpc::StatusCode>(error.code()), error.message()}, responses[i]);
      }
    }
    if (again.empty()) return;
    const Lock lock(mutex_);
    waiting_.insert(waiting_.begin(), std::move_iterator(again.begin()),
                    std::move_iterator(again.end()));
  }

  static void Fail(const Done& done, const grpc::Status& status) {
    Response empty;
    if (done) done(status, empty);
  }

  // Takes the callbacks of the merged items whose deadlines have passed, and sets `next_expiry_`.
  std::vector<Done> TakeExpired() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    std::vector<Done> expired;
    const auto now = Steady::now();
    next_expiry_ = Steady::time_point::max();
    for (Call* call : merged_) {
      for (Item& item : call->items) {
        if (item.deadline > now) {
          next_expiry_ = std::min(next_expiry_, item.deadline);
        } else if (item.done) {
          expired.push_back(std::exchange(item.done, nullptr));
        }
      }
    }
    return expired;
  }

  // While calls are answered in time, this thread wakes about once in each timeout.
  void ExpireItems() ABSL_LOCKS_EXCLUDED(mutex_) {
    Lock lock(mutex_);
    while (!closed_) {
      std::vector<Done> expired = TakeExpired();
      if (expired.empty()) {
        has_earlier_deadline_.WaitUntil(lock, next_expiry_);
        continue;
      }
      expiring_ = true;
      lock.unlock();
      for (const Done& done : std::exchange(expired, {}))
        Fail(done, {grpc::DEADLINE_EXCEEDED, "there was no answer by the deadline"});
      lock.lock();
      expiring_ = false;
      idle_.notify_all();
    }
  }

  Transport<Batch, BatchResponse>& transport_;
  const std::chrono::milliseconds timeout_;

  Mutex mutex_;
  std::condition_variable idle_;
  std::deque<Item> waiting_ ABSL_GUARDED_BY(mutex_);
  int in_flight_ ABSL_GUARDED_BY(mutex_) = 0;

  // The calls in flight that have several items.
  std::vector<Call*> merged_ ABSL_GUARDED_BY(mutex_);
  Condition has_earlier_deadline_;
  Steady::time_point next_expiry_ ABSL_GUARDED_BY(mutex_) = Steady::time_point::max();
  // Whether expired items are having their callbacks.
  bool expiring_ ABSL_GUARDED_BY(mutex_) = false;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread expirer_{[this] { ExpireItems(); }};
};

}  // namespace banditd
