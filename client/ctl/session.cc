#include "client/ctl/session.h"

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <algorithm>
#include <future>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "bandit/v1/allocator.pb.h"
#include "bandit/v1/experiments.pb.h"
#include "client/lib/channel.h"
#include "server/base/read_file.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/base/to_json.h"

namespace banditd {
namespace {

using google::protobuf::Message;

// This is well above the 5 s that a server waits for its store, so the server's own error arrives
// first.
constexpr auto kTimeout = std::chrono::seconds(15);

// A script may have started the server on its previous line.
constexpr auto kStartUpTime = std::chrono::seconds(1);

// Each call is named after its request, and is in the one service of the request's file.
std::string MethodTaking(const Message& request) {
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  return absl::StrCat("/", type.file()->service(0)->full_name(), "/",
                      absl::StripSuffix(type.name(), "Request"));
}

absl::Status CallOver(const std::shared_ptr<grpc::Channel>& channel, const Endpoint& endpoint,
                      std::chrono::seconds timeout, const Message& request, Message& response) {
  grpc::ClientContext context;
  Prepare(endpoint, timeout, context);
  auto promise = std::make_shared<std::promise<grpc::Status>>();
  const std::string method = MethodTaking(request);
  grpc::TemplatedGenericStub<Message, Message>(channel).UnaryCall(
      &context, method, {}, &request, &response,
      [promise](grpc::Status status) { promise->set_value(std::move(status)); });
  const grpc::Status status = promise->get_future().get();
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

// Returns a server's own reason for not being ready, or OK if none gives one.
absl::Status AskWhyNotReady(const std::shared_ptr<grpc::Channel>& channel,
                            const Endpoint& endpoint) {
  v1::ListExperimentsRequest request;
  request.set_page_size(1);
  v1::ListExperimentsResponse response;
  const absl::Status status =
      CallOver(channel, endpoint, std::chrono::seconds(2), request, response);
  return absl::IsUnavailable(status) && channel->GetState(false) == GRPC_CHANNEL_READY
             ? status
             : absl::OkStatus();
}

absl::StatusOr<std::string> ReadIfNamed(const std::string& path) {
  return path.empty() ? "" : ReadFile(path);
}

}  // namespace

struct Session::Connection {
  Endpoint endpoint;
  std::shared_ptr<grpc::Channel> channel;
  // It reaches a server that is not ready, and connects only if it is used.
  std::shared_ptr<grpc::Channel> any_health = Connect(endpoint, /*any_health=*/true);
};

Session::Session(SessionFlags flags) : flags_(std::move(flags)) {}
Session::~Session() = default;

absl::Status Session::Open() {
  if (connection_ != nullptr) return absl::OkStatus();
  Endpoint endpoint{.server = flags_.server, .token = flags_.token, .tls = flags_.tls};
  if (endpoint.token.empty()) {
    ASSIGN_OR_RETURN(endpoint.token, ReadIfNamed(flags_.token_file));
  }
  endpoint.token =
      std::string(absl::StripAsciiWhitespace(absl::StripPrefix(endpoint.token, kByteOrderMark)));
  if (!std::ranges::all_of(endpoint.token, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError(
        "the token must be one word of ASCII, without its role and name");
  }
  ASSIGN_OR_RETURN(endpoint.ca_pem, ReadIfNamed(flags_.ca_file));
  ASSIGN_OR_RETURN(endpoint.certificate_pem, ReadIfNamed(flags_.certificate_file));
  ASSIGN_OR_RETURN(endpoint.key_pem, ReadIfNamed(flags_.key_file));
  connection_ = std::make_unique<Connection>(Connection{endpoint, Connect(endpoint)});
  connection_->channel->WaitForConnected(std::chrono::system_clock::now() + kStartUpTime);
  return absl::OkStatus();
}

absl::Status Session::Call(const Message& request, Message& response) {
  RETURN_IF_ERROR(Open());
  absl::Status status =
      CallOver(connection_->channel, connection_->endpoint, kTimeout, request, response);
  const bool answered = !absl::IsUnavailable(status) && !absl::IsDeadlineExceeded(status);
  if (answered || connection_->channel->GetState(false) == GRPC_CHANNEL_READY) return status;
  RETURN_IF_ERROR(AskWhyNotReady(connection_->any_health, connection_->endpoint));
  return absl::UnavailableError(
      absl::StrCat("no server is ready at ", flags_.server,
                   ". Start one with `banditd`, or say where it is with --server or ",
                   "BANDITD_SERVER; if it uses TLS, see --tls-ca.\n(", status.message(), ")"));
}

absl::StatusOr<Endpoint> Session::endpoint() {
  RETURN_IF_ERROR(Open());
  return connection_->endpoint;
}

absl::Status Session::Print(const Message& message, const std::string& text) const {
  std::cout << (flags_.json ? ToJson(message, true) : text);
  return absl::OkStatus();
}

}  // namespace banditd
