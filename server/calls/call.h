#pragma once

#include <google/protobuf/arena.h>

#include <array>
#include <string>

#include "server/calls/method.h"
#include "server/engine/api/allocator.h"

namespace banditd {

// One call on any protocol, from when its request has come until it is answered. It counts the
// call, and charges its connection for its memory. A subclass carries it over a transport. One
// thread at a time may use it.
class Call : public PendingCall {
 public:
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() override = default;

  google::protobuf::Message& request() { return *request_; }
  google::protobuf::Message& response() { return *response_; }
  // A call for decisions has its requests here if they were read in place, and otherwise in
  // request().
  ChooseRequests& choose_requests() { return choose_requests_; }

  // Runs the handler, for a caller that Api::Admit() has let in.
  void Start(PrincipalPtr principal);

  const PrincipalPtr& principal() const { return principal_; }
  const Scope& scope() const override { return ScopeOf(principal_); }

  // Who a change is recorded against: the token's name, or else the certificate's, or else the
  // address.
  std::string Caller() const;

  absl::Status Prolong() override;
  void Finish(const absl::Status& status) override;

 protected:
  Call(const Method& method, MemoryBudget& memory);

  // Reads the request from protobuf's binary format. The bytes must last until FreeMessages().
  absl::Status Parse(absl::string_view bytes);
  absl::Status CheckRoom();
  // Sets what the connection is charged. It must be back at 0 before the call is destroyed.
  void Hold(size_t bytes);
  // Frees the request and the response.
  void FreeMessages();

 private:
  // Returns an error if nobody wants the answer any more.
  virtual absl::Status CheckWanted() const = 0;
  // The connection's name, such as "ipv4:127.0.0.1:40000".
  virtual std::string PeerName() const = 0;
  // The common name in the client's certificate, or "".
  virtual std::string CertificateName() const = 0;
  // Sends the error, or else the response. It may destroy the call.
  virtual void Send(const absl::Status& status) = 0;

  absl::Status CheckRoom(MemoryBudget::Need need);
  const std::string& Connection();

  const Method& method_;
  MemoryBudget& memory_;
  const LatencyHistogram::Steady::time_point start_;
  // The arena saves a batch an allocation for each item. A single call fits in its first block.
  alignas(8) std::array<char, 1024> first_block_;
  google::protobuf::Arena arena_;
  google::protobuf::Message* const request_;
  google::protobuf::Message* const response_;
  ChooseRequests choose_requests_;
  PrincipalPtr principal_;
  // These two are found when they are first needed, unless Parse() has found the second.
  std::string connection_;
  size_t request_bytes_ = 0;
  size_t held_ = 0;
};

}  // namespace banditd
