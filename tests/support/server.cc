#include "tests/support/server.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>

#include <csignal>
#include <future>

#include "grpc/health/v1/health.grpc.pb.h"

namespace banditd {

PlainClient::PlainClient(Endpoint endpoint, std::chrono::milliseconds timeout)
    : endpoint_(std::move(endpoint)),
      timeout_(timeout),
      channel_(Connect(endpoint_)),
      stubs_(v1::Allocator::NewStub(channel_), v1::Experiments::NewStub(channel_)) {}

void PlainClient::Create(const std::string& yaml) const {
  Must(Call(&v1::Experiments::Stub::CreateExperiment,
            Yaml<v1::CreateExperimentRequest>("experiment: " + yaml)));
}

absl::StatusOr<v1::Report> PlainClient::Report(const std::string& name) const {
  return Call(&v1::Experiments::Stub::GetReport, Yaml<v1::GetReportRequest>("name: " + name));
}

absl::StatusOr<v1::ChooseArmResponse> PlainClient::Choose(const std::string& name) const {
  v1::ChooseArmRequest request;
  request.set_experiment(name);
  return Call(&v1::Allocator::Stub::ChooseArm, request);
}

absl::StatusOr<v1::Outcome> PlainClient::Reward(const std::string& id) const {
  v1::RecordRewardRequest request;
  request.set_decision_id(id);
  const auto response = Call(&v1::Allocator::Stub::RecordReward, request);
  if (!response.ok()) return response.status();
  return response->outcome();
}

grpc::StatusCode PlainClient::CallWithBytes(const std::string& path,
                                            const std::string& request) const {
  grpc::ClientContext context;
  Prepare(endpoint_, timeout_, context);
  const grpc::Slice slice(request);
  const grpc::ByteBuffer bytes(&slice, 1);
  grpc::ByteBuffer response;
  const auto code = std::make_shared<std::promise<grpc::StatusCode>>();
  grpc::GenericStub stub(channel_);
  stub.UnaryCall(&context, path, {}, &bytes, &response,
                 [code](const grpc::Status& status) { code->set_value(status.error_code()); });
  return code->get_future().get();
}

absl::StatusOr<bool> IsServing(const std::string& address) {
  namespace health = grpc::health::v1;
  grpc::ClientContext context;
  Prepare({}, std::chrono::seconds(30), context);
  health::HealthCheckResponse response;
  const grpc::Status status =
      health::Health::NewStub(grpc::CreateChannel(address, grpc::InsecureChannelCredentials()))
          ->Check(&context, {}, &response);
  if (!status.ok()) return StatusOf(status);
  return response.status() == health::HealthCheckResponse::SERVING;
}

Server::Server(const Words& flags, const std::string& listen, const Words& launcher,
               const std::string& program)
    : process_(launcher + Words{program, "--listen", listen} + flags) {
  Eventually(
      [&] { return !(address_ = LoggedAddress("listening on ")).empty() || !process_.Running(); });
  if (address_.empty()) throw std::runtime_error("banditd did not start: " + process_.err());
}

Server::~Server() {
  EXPECT_THAT(process_.err(),
              testing::AllOf(Not(HasSubstr("Sanitizer")), Not(HasSubstr("runtime error"))));
}

std::string Server::LoggedAddress(const std::string& words) const {
  const std::string log = process_.err();
  const size_t found = log.find(words);
  if (found == std::string::npos) return "";
  const size_t begin = found + words.size();
  return log.substr(begin, log.find_first_of(" \n", begin) - begin);
}

int Server::LoggedPort(const std::string& words) const {
  const std::string address = LoggedAddress(words);
  return std::stoi(address.substr(address.rfind(':') + 1));
}

bool Server::Logs(const std::string& words, size_t from) const {
  return Eventually([&] { return process_.err().find(words, from) != std::string::npos; });
}

std::string Server::Scrape() const {
  return MustRun({"curl", "--silent", "--noproxy", "*", LoggedAddress("metrics on ") + "/metrics"});
}

int Server::Stop() {
  process_.Signal(SIGTERM);
  return process_.Wait();
}

}  // namespace banditd
