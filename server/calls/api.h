#pragma once

#include <span>
#include <string>
#include <vector>

#include "server/base/work_queue.h"
#include "server/calls/method.h"
#include "server/engine/engine.h"
#include "server/net/access.h"

namespace banditd {

// Every method of both services, as their descriptors list them, with its role and its handler. All
// listeners share it, and it must outlive them. Thread-safe.
class Api {
 public:
  Api(Engine& engine, const Access& access);

  std::span<const Method> methods() const { return methods_; }
  const Access& access() const { return access_; }
  // For unfinished calls and unread answers.
  MemoryBudget& memory() { return memory_; }

  // Takes the value of the authorization header. A refusal is counted as the method's call.
  absl::StatusOr<PrincipalPtr> Admit(const Method& method, absl::string_view authorization) const;

 private:
  const Access& access_;
  MemoryBudget memory_;
  std::vector<Method> methods_;
  WorkQueue operator_threads_;
};

}  // namespace banditd
