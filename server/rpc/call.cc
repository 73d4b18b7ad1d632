#include "server/rpc/call.h"

#include <utility>

#include "server/base/status_macros.h"

namespace banditd {
namespace {

// An answer that holds less is not charged, since gRPC's own state for its call is about as large.
// A call that waits is charged at least this much, which bounds every queue of calls.
constexpr size_t kMinChargedBytes = 4096;

}  // namespace

Call::Call(const Method& method, std::span<char> block)
    : method_(method),
      request_arena_(block.data(), block.size() / 2),
      response_arena_(&block[block.size() / 2], block.size() / 2) {}

absl::StatusOr<std::string> Call::Admit(const ServiceParts& parts,
                                        grpc::CallbackServerContext& context) {
  start_ = LatencyHistogram::Steady::now();
  context_ = &context;
  reactor_ = context.DefaultReactor();
  memory_ = &parts.memory;
  telemetry_ = &parts.engine.telemetry().calls.at(method_.name);

  absl::string_view authorization;
  if (parts.access.needs_token()) {
    const auto& metadata = context.client_metadata();
    if (const auto found = metadata.find("authorization"); found != metadata.end())
      authorization = {found->second.data(), found->second.size()};
  }
  ASSIGN_OR_RETURN(std::string name, parts.access.Check(method_.role, authorization));
  RETURN_IF_ERROR(CheckRoom(method_.need));
  return name;
}

absl::Status Call::Prolong() {
  if (context_->IsCancelled())
    return absl::CancelledError("the call was cancelled, or its deadline has passed");
  if (request_memory_ == 0)
    request_memory_ = kMinChargedBytes + request_arena_.SpaceUsed() + RequestBytes();
  Hold(request_memory_ + ResponseMemory());
  using enum MemoryBudget::Need;
  return CheckRoom(method_.need == kSmallCall ? kSmallCall : kMoreWork);
}

void Call::Finish(const absl::Status& status) {
  // The caller may be slow to read, and nothing needs the request any more.
  request_arena_.Reset();
  Hold(ResponseMemory());
  telemetry_->codes.Add(status.raw_code());
  telemetry_->latency.AddSince(start_);
  reactor_->Finish(
      {static_cast<grpc::StatusCode>(status.raw_code()), std::string(status.message())});
}

absl::Status Call::CheckRoom(MemoryBudget::Need need) {
  if (memory_->IsAmple() || memory_->HasRoom(Connection(), need)) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      "too much memory is held by unfinished calls and unread answers; read them, or send less at "
      "once");
}

const std::string& Call::Connection() {
  if (connection_.empty()) connection_ = context_->peer();
  return connection_;
}

// The response's text is held twice: in the message, and serialized.
size_t Call::ResponseMemory() const { return response_arena_.SpaceUsed() + 2 * ResponseBytes(); }

void Call::Hold(size_t bytes) {
  if (bytes < kMinChargedBytes) bytes = 0;
  const auto more = static_cast<int64_t>(bytes - std::exchange(held_, bytes));
  if (more != 0) memory_->Charge(Connection(), more);
}

}  // namespace banditd
