#include "server/http/api_site.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "grpc/health/v1/health.pb.h"
#include "server/base/cores.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/definition/limits.h"
#include "server/http/cross_site.h"
#include "server/http/http_call.h"
#include "server/http/wire.h"

namespace banditd {
namespace {

constexpr absl::string_view kHealthCheckPath = "/grpc.health.v1.Health/Check";

// No form on another site can send any of these types without asking first, and none is let.
HttpResponse UnsupportedMediaType() {
  HttpResponse response = TextResponse(
      415,
      "send Content-Type: application/json or application/proto, or application/grpc over HTTP/2");
  response.computed_fields.emplace_back("accept-post",
                                        "application/json, application/proto, application/grpc");
  return response;
}

}  // namespace

ApiSite::ApiSite(Engine& engine, Api& api, const HttpCounters& counters, Options options)
    : api_(api), options_(options), pages_(engine, api.access(), counters), decoders_(CoreCount()) {
  for (const Method& method : api.methods()) methods_by_path_.emplace(method.path, &method);
}

HttpLimits ApiSite::Limits() { return {.max_body_bytes = kMaxMessageBytes + kGrpcPrefixBytes}; }

void ApiSite::Route(Exchange& exchange) {
  const RequestHead& head = exchange.head;
  const absl::string_view path = head.path();
  const bool is_post = head[Header::kMethod] == "POST";
  if (is_post) exchange.dialect = DialectOf(head[Header::kContentType]);
  if (exchange.dialect == Dialect::kGrpc && !exchange.is_http2) exchange.dialect = Dialect::kPlain;

  // Browsers speak HTTP/2 only over TLS, and gRPC's clients name hosts in many ways.
  absl::Status allowed = CheckSameOrigin(head);
  if (options_.checks_host && exchange.dialect != Dialect::kGrpc)
    allowed.Update(CheckHostIsLoopback(head));
  if (!allowed.ok()) return exchange.Fail(allowed);

  const auto found = methods_by_path_.find(path);
  const Method* method = found == methods_by_path_.end() ? nullptr : found->second;
  if (exchange.dialect != Dialect::kPlain) {
    if (const absl::Status status = RouteCall(exchange, method); !status.ok())
      exchange.Fail(status);
  } else if (method != nullptr || path == kHealthCheckPath) {
    exchange.Respond(is_post ? UnsupportedMediaType() : MethodNotAllowed("POST"));
  } else if (head[Header::kMethod] != "GET" && head[Header::kMethod] != "HEAD") {
    exchange.Respond(MethodNotAllowed("GET, HEAD"));
  } else if (path == "/healthz") {
    exchange.Respond(serving_ ? TextResponse(200, "SERVING") : TextResponse(503, "NOT_SERVING"));
  } else {
    pages_.Route(exchange);
  }
}

// Streaming calls, such as reflection and Health/Watch, are refused here, before their first
// message.
absl::Status ApiSite::RouteCall(Exchange& exchange, const Method* method) {
  const RequestHead& head = exchange.head;
  if (method == nullptr && head.path() != kHealthCheckPath) {
    return absl::UnimplementedError(absl::StrCat(
        Quote(head.path()), " is not a call of this port; ",
        absl::StartsWith(head.path(), "/grpc.")
            ? "reflection and watches are on --listen"
            : "a path is like /bandit.v1.Allocator/ChooseArm or /bandit.v1.Experiments/GetReport"));
  }
  ASSIGN_OR_RETURN(const auto timeout, ReadCallHeaders(exchange.dialect, head));
  if (timeout) exchange.deadline = exchange.start + *timeout;
  if (method == nullptr) {
    exchange.on_body = [this](const ExchangePtr& whole, const std::string& body) {
      CheckHealth(*whole, body);
    };
    return absl::OkStatus();
  }
  if (options_.is_read_only && method->role != Role::kViewer) {
    return absl::PermissionDeniedError(
        "this port is open to other machines with no credentials, so it is read-only; start "
        "banditd with --tokens, or with --http-writable");
  }
  ASSIGN_OR_RETURN(exchange.principal, api_.Admit(*method, head[Header::kAuthorization]));
  if (options_.is_read_only)
    exchange.principal = std::make_shared<const Principal>(Principal{Role::kViewer});
  exchange.budget = &api_.memory();
  exchange.on_body = [this, method](ExchangePtr whole, std::string body) {
    StartCall(api_, *method, std::move(whole), std::move(body), decoders_);
  };
  return absl::OkStatus();
}

void ApiSite::CheckHealth(Exchange& exchange, absl::string_view body) const {
  using Response = grpc::health::v1::HealthCheckResponse;
  grpc::health::v1::HealthCheckRequest request;
  if (const absl::Status status = DecodeRequest(exchange.dialect, body, request); !status.ok())
    return exchange.Fail(status);
  const auto is_of_service = [&](const Method& method) {
    return method.telemetry->method->service()->full_name() == request.service();
  };
  if (!request.service().empty() && std::ranges::none_of(api_.methods(), is_of_service))
    return exchange.Fail(absl::NotFoundError("there is no such service"));
  Response response;
  response.set_status(serving_ ? Response::SERVING : Response::NOT_SERVING);
  exchange.Respond(EncodeResponse(exchange.dialect, response));
}

}  // namespace banditd
