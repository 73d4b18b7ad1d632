#include <atomic>
#include <deque>

#include "client/lib/client.h"
#include "client/sim/load_client.h"

namespace banditd {
namespace {

class LibraryLoadClient final : public LoadClient {
 public:
  LibraryLoadClient(const Endpoint& endpoint, int connections) {
    // The library's retries are turned off. The load generator does its own, so that it can count
    // each error.
    for (int i = 0; i < connections; ++i)
      clients_.emplace_back(
          Client::Options{.endpoint = endpoint, .deadline = kTimeout, .retry_for = {}});
  }

  void Choose(v1::BatchChooseArmRequest requests, ChooseCallback done) override {
    Next().Choose(std::move(*requests.mutable_requests(0)), "",
                  [done = std::move(done)](Client::Choice choice) {
                    v1::BatchChooseArmResponse batch;
                    SetError(choice.status, *batch.add_responses() = std::move(choice.response));
                    done(batch);
                  });
  }

  void Record(std::span<const Feedback> items, RecordCallback done) override {
    const auto finish = [done = std::move(done)](const Client::Receipt& receipt) {
      std::vector<v1::RecordRewardResponse> responses(1);
      responses[0].set_outcome(receipt.outcome);
      SetError(receipt.status, responses[0]);
      done(responses);
    };
    const Feedback& item = items.front();
    Next().Record({item.decision_id, item.kind == Feedback::kImpression, item.reward, item.metric,
                   item.event_id, item.kind == Feedback::kRetraction},
                  finish);
  }

 private:
  Client& Next() { return clients_[round_robin_++ % clients_.size()]; }

  std::deque<Client> clients_;
  std::atomic<size_t> round_robin_ = 0;
};

}  // namespace

std::unique_ptr<LoadClient> LoadClient::UsingLibrary(const Endpoint& endpoint, int connections) {
  return std::make_unique<LibraryLoadClient>(endpoint, connections);
}

}  // namespace banditd
