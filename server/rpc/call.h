#pragma once

#include <google/protobuf/arena.h>
#include <google/protobuf/message.h>
#include <grpcpp/grpcpp.h>

#include <optional>
#include <span>
#include <string>

#include "server/engine/engine.h"
#include "server/net/access.h"
#include "server/net/memory_budget.h"

namespace banditd {

// What all of a listener's calls share. The parts must outlive the listener.
struct ServiceParts {
  Engine& engine;
  const Access& access;
  MemoryBudget& memory;
};

// One call, from when its request is read until its response has been sent. It does what every
// handler needs: it checks the caller, counts the call, and charges its connection for its memory.
// One thread at a time may use it.
class Call : public PendingCall {
 public:
  // What is the same for every call of a method.
  struct Method {
    // The name of its request.
    std::string name;
    std::optional<Role> role;
    MemoryBudget::Need need;
  };

  ~Call() override { Hold(0); }

  // Returns the name of the caller's token, if it needed one. After an error, finish the call.
  absl::StatusOr<std::string> Admit(const ServiceParts& parts,
                                    grpc::CallbackServerContext& context);

  absl::Status Prolong() override;
  void Finish(const absl::Status& status) override;

  // What the handler returns. Ask for it before the call can finish.
  grpc::ServerUnaryReactor* reactor() const { return reactor_; }

 protected:
  // Each message has an arena, which saves a batch an allocation for each item. They start in the
  // two halves of `block`.
  Call(const Method& method, std::span<char> block);

  google::protobuf::Arena& request_arena() { return request_arena_; }
  google::protobuf::Arena& response_arena() { return response_arena_; }

 private:
  // These return about the size of the serialized message.
  virtual size_t RequestBytes() const = 0;
  virtual size_t ResponseBytes() const = 0;

  absl::Status CheckRoom(MemoryBudget::Need need);
  const std::string& Connection();
  size_t ResponseMemory() const;
  void Hold(size_t bytes);

  const Method& method_;
  google::protobuf::Arena request_arena_;
  google::protobuf::Arena response_arena_;
  grpc::CallbackServerContext* context_ = nullptr;
  grpc::ServerUnaryReactor* reactor_ = nullptr;
  MemoryBudget* memory_ = nullptr;
  Telemetry::Call* telemetry_ = nullptr;
  LatencyHistogram::Steady::time_point start_;
  // These are found when they are first needed.
  std::string connection_;
  size_t request_memory_ = 0;
  size_t held_ = 0;
};

}  // namespace banditd
