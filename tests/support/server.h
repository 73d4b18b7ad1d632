#pragma once

#include <memory>
#include <string>

#include "bandit/v1/allocator.grpc.pb.h"
#include "bandit/v1/experiments.grpc.pb.h"
#include "client/lib/channel.h"
#include "tests/support/process.h"

namespace banditd {

inline absl::Status StatusOf(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

// Blocking calls on a server. Thread-safe.
class PlainClient {
 public:
  explicit PlainClient(Endpoint endpoint,
                       std::chrono::milliseconds timeout = std::chrono::seconds(30));

  template <typename Stub, typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request) const {
    grpc::ClientContext context;
    Prepare(endpoint_, timeout_, context);
    Response response;
    const grpc::Status status =
        (std::get<std::unique_ptr<Stub>>(stubs_).get()->*method)(&context, request, &response);
    if (!status.ok()) return StatusOf(status);
    return response;
  }

  // Makes a call of any method, with a request that is serialized already.
  grpc::StatusCode CallWithBytes(const std::string& path, const std::string& request) const;

  void Create(const std::string& yaml) const;
  absl::StatusOr<v1::Report> Report(const std::string& name = "e") const;
  absl::StatusOr<v1::ChooseArmResponse> Choose(const std::string& name = "e") const;
  absl::StatusOr<v1::Outcome> Reward(const std::string& id) const;

 private:
  const Endpoint endpoint_;
  const std::chrono::milliseconds timeout_;
  const std::shared_ptr<grpc::Channel> channel_;
  std::tuple<std::unique_ptr<v1::Allocator::Stub>, std::unique_ptr<v1::Experiments::Stub>> stubs_;
};

// Asks a listener without TLS whether it is SERVING.
absl::StatusOr<bool> IsServing(const std::string& address);

// Returns a launcher that preloads the library, and sets a variable such as "NAME=value".
inline Words Preloading(const std::string& library, const std::string& setting) {
  return {"env", "LD_PRELOAD=" + library, "ASAN_OPTIONS=verify_asan_link_order=0", setting};
}

// A real banditd, listening by the time that it is constructed.
class Server {
 public:
  // `launcher` is put before the program, to set its environment or its limits.
  explicit Server(const Words& flags, const std::string& listen = "127.0.0.1:0",
                  const Words& launcher = {}, const std::string& program = BANDITD);
  // Fails the test if a sanitizer reported an error.
  ~Server();

  const std::string& address() const { return address_; }
  Process& process() { return process_; }
  // Returns the address that follows these words on the server's standard error.
  std::string LoggedAddress(const std::string& words) const;
  int LoggedPort(const std::string& words) const;
  // Waits for the words to appear there, after its first `from` bytes.
  bool Logs(const std::string& words, size_t from = 0) const;
  // Returns /metrics, from a server with --http and with neither TLS nor tokens.
  std::string Scrape() const;

  Finished Ctl(const Words& arguments) const {
    return RunCommand(Words{BANDITCTL, "--server", address_} + arguments);
  }
  // Sends SIGTERM and returns the exit code.
  int Stop();

 private:
  Process process_;
  std::string address_;
};

}  // namespace banditd
