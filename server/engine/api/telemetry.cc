#include "server/engine/api/telemetry.h"

#include "bandit/v1/allocator.pb.h"
#include "bandit/v1/experiments.pb.h"
#include "server/base/v1.h"

namespace banditd {

Telemetry::Telemetry() {
  for (const auto* request :
       {v1::ChooseArmRequest::descriptor(), v1::GetReportRequest::descriptor()}) {
    const google::protobuf::ServiceDescriptor& service = *request->file()->service(0);
    for (int i = 0; i < service.method_count(); ++i)
      calls.emplace_back().method = service.method(i);
  }
}

}  // namespace banditd
