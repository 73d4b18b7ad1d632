#include "server/http/transport/errors.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/json_writer.h"
#include "server/base/text.h"
#include "server/base/utf8.h"

namespace banditd {
namespace {

// By status code, from the Connect protocol's table of errors.
constexpr std::array kHttpStatuses{200, 499, 500, 400, 504, 404, 409, 403, 429,
                                   400, 409, 400, 501, 500, 503, 500, 401};
// gRPC's clients refuse 8 KiB of metadata, and its encoding may triple a message.
constexpr size_t kMaxErrorBytes = 2000;

HttpResponse GrpcError(absl::StatusCode code, absl::string_view message) {
  static constexpr ConstantField kFields[] = {{"content-type", "application/grpc"},
                                              {"grpc-accept-encoding", "identity"}};
  std::string encoded;
  for (const char c : absl::StripAsciiWhitespace(message)) {
    if (absl::ascii_isprint(c) && c != '%') {
      encoded += c;
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", static_cast<uint8_t>(c));
    }
  }
  return {.fields = kFields,
          .computed_fields = {{"grpc-status", absl::StrCat(static_cast<int>(code))},
                              {"grpc-message", std::move(encoded)}}};
}

HttpResponse ConnectError(absl::StatusCode code, absl::string_view message) {
  static constexpr ConstantField kFields[] = {{"content-type", "application/json"},
                                              {"x-content-type-options", "nosniff"}};
  JsonWriter json;
  json.StartObject();
  json.Field("code", code == absl::StatusCode::kCancelled
                         ? "canceled"
                         : absl::AsciiStrToLower(absl::StatusCodeToString(code)));
  json.Field("message", message).EndObject();
  return {.status = kHttpStatuses.at(static_cast<size_t>(code)),
          .fields = kFields,
          .body = absl::StrCat(json.text(), "\n")};
}

}  // namespace

HttpResponse ErrorResponse(Dialect dialect, const absl::Status& status) {
  // An error may repeat a part of the request.
  const std::string whole(status.message());
  const std::string message =
      Shorten(IsUtf8(whole) ? whole : absl::CHexEscape(whole), kMaxErrorBytes);
  if (dialect == Dialect::kGrpc) return GrpcError(status.code(), message);
  HttpResponse response =
      dialect == Dialect::kPlain
          ? TextResponse(kHttpStatuses.at(static_cast<size_t>(status.code())), message)
          : ConnectError(status.code(), message);
  if (absl::IsUnauthenticated(status))
    response.computed_fields.emplace_back("www-authenticate", "Bearer");
  return response;
}

HttpResponse TextResponse(int status, absl::string_view text) {
  static constexpr ConstantField kFields[] = {{"content-type", "text/plain; charset=utf-8"},
                                              {"x-content-type-options", "nosniff"},
                                              {"cache-control", "no-store"}};
  return {.status = status, .fields = kFields, .body = absl::StrCat(text, "\n")};
}

HttpResponse MethodNotAllowed(absl::string_view allowed) {
  HttpResponse response = TextResponse(405, absl::StrCat("this path takes only ", allowed));
  response.computed_fields.emplace_back("allow", allowed);
  return response;
}

}  // namespace banditd
