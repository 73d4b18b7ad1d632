#include "server/base/work_queue.h"

#include <algorithm>
#include <utility>

namespace banditd {

WorkQueue::~WorkQueue() {
  Drain();
  const Lock lock(mutex_);
  closed_ = true;
  has_work_.Notify();
}

void WorkQueue::Post(std::function<void()> job) {
  const Lock lock(mutex_);
  jobs_.push_back(std::move(job));
  if (threads_.size() < std::min(++unfinished_, max_threads_))
    threads_.emplace_back(&WorkQueue::Work, this);
  has_work_.NotifyOne();
}

void WorkQueue::Drain() {
  Lock lock(mutex_);
  while (unfinished_ > 0) drained_.Wait(lock);
}

void WorkQueue::Work() {
  Lock lock(mutex_);
  while (!closed_) {
    if (jobs_.empty()) {
      has_work_.Wait(lock);
      continue;
    }
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
    if (--unfinished_ == 0) drained_.Notify();
  }
}

}  // namespace banditd
