#include "server/calls/api.h"

#include "absl/strings/str_cat.h"
#include "server/calls/handlers.h"
#include "server/calls/roles.h"

namespace banditd {
namespace {

// One connection can have a third of it, which is 40 of the largest answers.
constexpr int64_t kMaxCallMemory = int64_t{512} << 20;
// Each operator's call blocks a thread. This bounds them, far above what people and scripts need.
constexpr size_t kMaxOperatorThreads = 128;

}  // namespace

Api::Api(Engine& engine, const Access& access)
    : access_(access), memory_(kMaxCallMemory), operator_threads_(kMaxOperatorThreads) {
  Handlers handlers = MakeAllocatorHandlers(engine.allocator());
  handlers.merge(MakeOperatorHandlers(engine.operations(), operator_threads_));
  auto& factory = *google::protobuf::MessageFactory::generated_factory();
  for (Telemetry::Call& telemetry : engine.telemetry().calls) {
    const google::protobuf::MethodDescriptor* method = telemetry.method;
    const google::protobuf::Descriptor* request = method->input_type();
    const std::optional<Role> role = RoleFor(request);
    const bool is_small =
        role == Role::kSelector && request->FindFieldByName("requests") == nullptr;
    methods_.push_back(
        {.path = absl::StrCat("/", method->service()->full_name(), "/", method->name()),
         .request_prototype = factory.GetPrototype(request),
         .response_prototype = factory.GetPrototype(method->output_type()),
         .role = role,
         .need = is_small ? MemoryBudget::Need::kSmallCall : MemoryBudget::Need::kLargeCall,
         .telemetry = &telemetry,
         .handler = handlers.at(request)});
  }
}

absl::StatusOr<PrincipalPtr> Api::Admit(const Method& method,
                                        absl::string_view authorization) const {
  absl::StatusOr<PrincipalPtr> principal = access_.Check(method.role, authorization);
  if (!principal.ok()) method.telemetry->codes.Add(principal.status().raw_code());
  return principal;
}

}  // namespace banditd
