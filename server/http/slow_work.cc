#include "server/http/slow_work.h"

#include <utility>

namespace banditd {
namespace {

// It is more than one client has reason to ask for at once.
constexpr int kMaxWaitingPerConnection = 8;

}  // namespace

void SlowWork::Respond(Exchange& exchange, std::function<HttpResponse(const Exchange&)> make) {
  exchange.on_body = [this, make = std::move(make)](const ExchangePtr& whole,
                                                    const std::string& /*body*/) {
    if (!Enter(whole->peer().name))
      return whole->Fail(absl::UnavailableError("the server is busy; try again"));
    threads_.Post([this, make, whole] {
      HttpResponse response = whole->IsAbandoned() ? HttpResponse() : make(*whole);
      Leave(whole->peer().name);
      whole->Respond(std::move(response));
    });
  };
}

bool SlowWork::Enter(const std::string& connection) {
  const Lock lock(mutex_);
  if (waiting_ == max_waiting_ || waiting_by_connection_[connection] == kMaxWaitingPerConnection)
    return false;
  ++waiting_;
  ++waiting_by_connection_[connection];
  return true;
}

void SlowWork::Leave(const std::string& connection) {
  const Lock lock(mutex_);
  --waiting_;
  if (--waiting_by_connection_[connection] == 0) waiting_by_connection_.erase(connection);
}

}  // namespace banditd
