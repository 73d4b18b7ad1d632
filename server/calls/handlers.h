#pragma once

#include "server/base/work_queue.h"
#include "server/calls/method.h"
#include "server/engine/api/allocator.h"
#include "server/engine/api/operations.h"

namespace banditd {

// The handlers of bandit.v1.Allocator.
Handlers MakeAllocatorHandlers(Allocator& allocator);

// The handlers of bandit.v1.Experiments, whose work blocks one of `threads`.
Handlers MakeOperatorHandlers(Operations& operations, WorkQueue& threads);

}  // namespace banditd
