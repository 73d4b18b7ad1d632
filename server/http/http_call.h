#pragma once

#include <string>

#include "server/base/work_queue.h"
#include "server/calls/api.h"
#include "server/http/transport/exchange.h"

namespace banditd {

// Makes a call of the API whose caller has been admitted, and answers the exchange. A large body is
// decoded by one of `decoders`, so that it holds up no other connection.
void StartCall(Api& api, const Method& method, ExchangePtr exchange, std::string body,
               WorkQueue& decoders);

}  // namespace banditd
