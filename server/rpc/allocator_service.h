#pragma once

#include <memory>

#include "grpcpp/impl/service_type.h"
#include "server/engine/commit_loop.h"
#include "server/engine/journal.h"
#include "server/rpc/access.h"

namespace banditd {

// bandit.v1.Allocator. Its handlers never block. The journal may be null.
std::unique_ptr<grpc::Service> MakeAllocatorService(CommitLoop& loop, const Access& access,
                                                    Journal* journal);

}  // namespace banditd
