#pragma once

#include <memory>

#include "grpcpp/impl/service_type.h"
#include "server/rpc/call.h"

namespace banditd {

// bandit.v1.Allocator. Its handlers never block.
std::unique_ptr<grpc::Service> MakeAllocatorService(const ServiceParts& parts);

}  // namespace banditd
