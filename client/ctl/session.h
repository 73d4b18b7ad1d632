#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "bandit/v1/experiments.pb.h"
#include "server/base/v1.h"

namespace banditd {

struct Endpoint;

struct SessionFlags {
  std::string server = "127.0.0.1:50051";
  std::string token;
  std::string token_file;
  bool tls = false;
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;
  bool json = false;
};

// The state that every command shares: the connection to the server, which is opened on first use,
// and the output format.
class Session {
 public:
  explicit Session(SessionFlags flags);
  ~Session();

  // Makes the call that takes this type of request. If no server answers, the error says what to
  // try.
  template <typename Response>
  absl::StatusOr<Response> Call(const google::protobuf::Message& request) {
    Response response;
    if (absl::Status status = Call(request, response); !status.ok()) return status;
    return response;
  }

  // Like Call(), for a request that holds only an experiment's name.
  template <typename Request, typename Response = v1::Experiment>
  absl::StatusOr<Response> CallOn(const std::string& name) {
    Request request;
    request.set_name(name);
    return Call<Response>(request);
  }

  // Returns where the server is, and the credentials for it.
  absl::StatusOr<Endpoint> endpoint();

  bool json() const { return flags_.json; }

  // Prints `message` under --json, and otherwise `text`.
  absl::Status Print(const google::protobuf::Message& message, const std::string& text) const;

 private:
  struct Connection;

  absl::Status Open();
  absl::Status Call(const google::protobuf::Message& request, google::protobuf::Message& response);

  const SessionFlags flags_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace banditd
