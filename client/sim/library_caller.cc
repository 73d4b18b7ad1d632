#include <atomic>
#include <deque>

#include "client/lib/client.h"
#include "client/sim/caller.h"

namespace banditd {
namespace {

class LibraryCaller final : public Caller {
 public:
  LibraryCaller(const Endpoint& endpoint, int connections) {
    // The load retries by itself, so that it can count each error.
    for (int i = 0; i < connections; ++i)
      clients_.emplace_back(
          Client::Options{.endpoint = endpoint, .deadline = kTimeout, .retry_for = {}});
  }

  void Choose(v1::BatchChooseArmRequest requests, Chosen done) override {
    Next().Choose(std::move(*requests.mutable_requests(0)), "",
                  [done = std::move(done)](Client::Choice choice) {
                    v1::BatchChooseArmResponse batch;
                    NoteFailure(choice.status, *batch.add_responses() = std::move(choice.response));
                    done(batch);
                  });
  }

  void Record(std::span<const Feedback> items, Recorded done) override {
    const auto finish = [done = std::move(done)](const Client::Receipt& receipt) {
      std::vector<v1::RecordRewardResponse> responses(1);
      responses[0].set_outcome(receipt.outcome);
      NoteFailure(receipt.status, responses[0]);
      done(responses);
    };
    const Feedback& item = items.front();
    item.reward ? Next().Reward(item.decision_id, item.reward, finish)
                : Next().Impression(item.decision_id, finish);
  }

 private:
  Client& Next() { return clients_[turn_++ % clients_.size()]; }

  std::deque<Client> clients_;
  std::atomic<size_t> turn_ = 0;
};

}  // namespace

std::unique_ptr<Caller> Caller::OnLibrary(const Endpoint& endpoint, int connections) {
  return std::make_unique<LibraryCaller>(endpoint, connections);
}

}  // namespace banditd
