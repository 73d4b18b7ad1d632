#include "server/calls/call.h"

#include <utility>

#include "absl/strings/escaping.h"
#include "server/base/status_macros.h"
#include "server/calls/choose_reader.h"
#include "server/calls/parse.h"

namespace banditd {
namespace {

// An answer that holds less is not charged, since the transport's own state for its call is about
// as large. A call that waits is charged at least this much, which bounds every queue of calls.
constexpr size_t kMinChargedBytes = 4096;

// ChooseArm is a batch of one, whose error is the call's.
absl::Status ErrorOf(const Method& method, const google::protobuf::Message& response) {
  if (method.response_prototype != &v1::ChooseArmResponse::default_instance())
    return absl::OkStatus();
  const v1::Error& error = static_cast<const v1::ChooseArmResponse&>(response).error();
  if (error.code() == 0) return absl::OkStatus();
  return {static_cast<absl::StatusCode>(error.code()), error.message()};
}

}  // namespace

Call::Call(const Method& method, MemoryBudget& memory)
    : method_(method),
      memory_(memory),
      start_(LatencyHistogram::Steady::now()),
      arena_(first_block_.data(), first_block_.size()),
      request_(method.request_prototype->New(&arena_)),
      response_(method.response_prototype->New(&arena_)) {}

absl::Status Call::Parse(absl::string_view bytes) {
  // The bytes are kept, and a message has a copy of their text.
  request_bytes_ = 2 * bytes.size();
  const bool is_batch = method_.request_prototype == &v1::BatchChooseArmRequest::default_instance();
  if ((is_batch || method_.request_prototype == &v1::ChooseArmRequest::default_instance()) &&
      ReadChooseRequests(bytes, is_batch, choose_requests_)) {
    request_bytes_ = bytes.size();
    return absl::OkStatus();
  }
  return ParseRequest(bytes, *request_);
}

void Call::FreeMessages() {
  choose_requests_.Clear();
  arena_.Reset();
}

void Call::Start(PrincipalPtr principal) {
  principal_ = std::move(principal);
  absl::Status status = CheckRoom();
  if (status.ok()) status = method_.handler(*this);
  if (!status.ok()) Finish(status);
}

std::string Call::Caller() const {
  if (principal_ != nullptr) return principal_->name;
  const std::string certified = CertificateName();
  return certified.empty() ? PeerName() : absl::CHexEscape(certified);
}

absl::Status Call::Prolong() {
  RETURN_IF_ERROR(CheckWanted());
  if (request_bytes_ == 0) request_bytes_ = request_->ByteSizeLong();
  // Text lies outside the arena. The response's will be held twice, once it is serialized.
  Hold(kMinChargedBytes + arena_.SpaceUsed() + request_bytes_ + choose_requests_.memory_bytes() +
       2 * response_->ByteSizeLong());
  using enum MemoryBudget::Need;
  return CheckRoom(method_.need == kSmallCall ? kSmallCall : kMoreWork);
}

void Call::Finish(const absl::Status& status) {
  const absl::Status result = status.ok() ? ErrorOf(method_, *response_) : status;
  method_.telemetry->codes.Add(result.raw_code());
  method_.telemetry->latency.AddSince(start_);
  Send(result);
}

absl::Status Call::CheckRoom() { return CheckRoom(method_.need); }

absl::Status Call::CheckRoom(MemoryBudget::Need need) {
  if (memory_.IsAmple() || memory_.HasRoom(Connection(), need)) return absl::OkStatus();
  return MemoryBudget::Exhausted();
}

const std::string& Call::Connection() {
  if (connection_.empty()) connection_ = PeerName();
  return connection_;
}

void Call::Hold(size_t bytes) {
  if (bytes < kMinChargedBytes) bytes = 0;
  const auto more = static_cast<int64_t>(bytes - std::exchange(held_, bytes));
  if (more != 0) memory_.Charge(Connection(), more);
}

}  // namespace banditd
