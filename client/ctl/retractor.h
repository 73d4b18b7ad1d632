#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <string>
#include <vector>

#include "client/files/retraction_list.h"
#include "client/lib/client.h"
#include "server/base/mutex.h"

namespace banditd {

// Sends a long list of retractions in bounded memory, and shows its progress on standard error.
// One thread may call it.
class Retractor {
 public:
  // How many items had each outcome or error, by its name.
  using Counts = std::map<std::string, int64_t>;

  struct Result {
    Counts counts;
    // It names the first few items that failed, and has the code of the first.
    absl::Status status;
  };

  // `total` is the number of items that will be added.
  Retractor(const Endpoint& endpoint, int64_t total);

  void Add(ListedRetraction item);
  // Waits for every answer.
  Result Finish();

 private:
  void SendWaiting();
  void WaitUntilUnanswered(int64_t most);
  void Count(int64_t line, const Client::Receipt& receipt);

  const int64_t total_;
  std::vector<ListedRetraction> waiting_;
  int64_t sent_ = 0;
  std::chrono::steady_clock::time_point next_progress_;

  Mutex mutex_;
  std::condition_variable has_answers_;
  int64_t answered_ ABSL_GUARDED_BY(mutex_) = 0;
  // The number of answers that the sender waits for.
  int64_t awaited_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t failed_ ABSL_GUARDED_BY(mutex_) = 0;
  // Whether the server has been unavailable for so long that no more is sent.
  bool gave_up_ ABSL_GUARDED_BY(mutex_) = false;
  Counts counts_ ABSL_GUARDED_BY(mutex_){{"APPLIED", 0}, {"DUPLICATE", 0}, {"EXPIRED", 0}};
  // The failures of the first few lines that had one.
  std::multimap<int64_t, grpc::Status> failures_ ABSL_GUARDED_BY(mutex_);
  // It is declared last, since its destructor waits for callbacks.
  Client client_;
};

}  // namespace banditd
