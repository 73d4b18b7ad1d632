#pragma once

#include <memory>

#include "grpcpp/impl/service_type.h"
#include "server/rpc/call.h"

namespace banditd {

// bandit.v1.Experiments. Its calls block, on threads of its own.
std::unique_ptr<grpc::Service> MakeExperimentsService(const ServiceParts& parts);

}  // namespace banditd
