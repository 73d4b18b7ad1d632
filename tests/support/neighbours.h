#pragma once

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <memory>
#include <string>
#include <vector>

#include "server/base/random.h"
#include "tests/support/server.h"

// Loads that one caller puts on a server, to the harm of others. The fault tests check what a
// server does under them, and the benchmark times its other callers.
namespace banditd {

// An experiment named "large", of 4 arms and 110 features of 8 categories, and a request for it.
std::string LargeModel();
v1::ChooseArmRequest LargeModelRequest(Random& random);

// An experiment named "wide", of 3,000 arms, and a full batch with bids for it.
std::string WideExperiment();
v1::BatchChooseArmRequest WideBatch(Random& random);

// An experiment named "bulky", whose arms have payloads of 60 KB.
std::string BulkyExperiment();

inline constexpr const char* kReflectionMethod =
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo";

// Streams on one connection, which are never read. They are cancelled when this is destroyed.
class UnreadCalls {
 public:
  // Each batch asks for nearly 4 MiB from BulkyExperiment().
  static std::unique_ptr<UnreadCalls> Batches(const std::string& address, int count);
  // Each asks for the definition of BulkyExperiment(), of 120 KB.
  static std::unique_ptr<UnreadCalls> Gets(const std::string& address, int count);
  static std::unique_ptr<UnreadCalls> Reflection(const std::string& address, int count);
  ~UnreadCalls();

  // Reads the answers at last, and returns how many calls had one.
  int CountAnswers();

 private:
  struct Call {
    grpc::ClientContext context;
    std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream;
  };

  // With a null `request`, each stream stays open.
  UnreadCalls(const std::string& address, const std::string& method,
              const google::protobuf::Message* request, int count);

  grpc::CompletionQueue queue_;
  grpc::GenericStub stub_;
  std::vector<Call> calls_;
};

}  // namespace banditd
