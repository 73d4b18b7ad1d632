#pragma once

#include <memory>
#include <vector>

#include "grpcpp/impl/service_type.h"
#include "server/calls/api.h"

namespace banditd {

// Returns the API's two services, for gRPC's server.
std::vector<std::unique_ptr<grpc::Service>> MakeServices(Api& api);

}  // namespace banditd
