#include "tests/support/server.h"

#include <grpcpp/create_channel.h>

#include <csignal>

#include "grpc/health/v1/health.grpc.pb.h"

namespace banditd {

PlainClient::PlainClient(Endpoint endpoint, std::chrono::milliseconds timeout)
    : endpoint_(std::move(endpoint)), timeout_(timeout) {
  const auto channel = Connect(endpoint_);
  stubs_ = {v1::Allocator::NewStub(channel), v1::Experiments::NewStub(channel)};
}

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

Server::Server(const Words& flags, const std::string& listen, const Words& launcher)
    : process_(launcher + Words{BANDITD, "--listen", listen} + flags) {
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

int Server::Stop() {
  process_.Signal(SIGTERM);
  return process_.Wait();
}

}  // namespace banditd
