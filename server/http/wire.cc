#include "server/http/wire.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/calls/parse.h"
#include "server/http/response_json.h"

namespace banditd {
namespace {

using std::chrono::nanoseconds;

// A longer timeout is as good as none, and could overflow a time.
constexpr nanoseconds kMaxTimeout = std::chrono::hours(24 * 365);

absl::StatusOr<std::optional<nanoseconds>> ReadTimeout(const char* header, absl::string_view digits,
                                                       nanoseconds unit) {
  int64_t count = 0;
  if (unit.count() == 0 || !std::ranges::all_of(digits, absl::ascii_isdigit) ||
      !absl::SimpleAtoi(digits, &count))
    return Invalid(header, "is not a valid timeout");
  return std::min<int64_t>(count, kMaxTimeout / unit) * unit;
}

nanoseconds GrpcTimeUnit(char letter) {
  using namespace std::chrono_literals;
  constexpr absl::string_view kLetters = "numSMH";
  constexpr std::array<nanoseconds, kLetters.size()> kUnits{1ns, 1us, 1ms, 1s, 1min, 1h};
  const size_t index = kLetters.find(letter);
  return index == kLetters.npos ? 0ns : kUnits[index];
}

absl::Status Compressed() {
  return absl::UnimplementedError("this port takes no compressed requests; use identity");
}

absl::Status DecodeJson(absl::string_view body, google::protobuf::Message& request) {
  // Files that Windows saved begin with the mark.
  body = absl::StripPrefix(body, kByteOrderMark);
  if (body.empty()) return Invalid("the request", "is empty; send a JSON object, such as {}");
  const auto status =
      google::protobuf::util::JsonStringToMessage({body.data(), body.size()}, &request);
  if (status.ok()) return absl::OkStatus();
  // Protobuf puts random spaces in its messages.
  std::string cause(status.message());
  absl::RemoveExtraAsciiWhitespace(&cause);
  return Invalid("the request", cause);
}

}  // namespace

Dialect DialectOf(absl::string_view content_type) {
  if (content_type == "application/grpc") return Dialect::kGrpc;
  const absl::string_view type =
      absl::StripAsciiWhitespace(content_type.substr(0, content_type.find(';')));
  const auto is = [type](absl::string_view name) { return absl::EqualsIgnoreCase(type, name); };
  if (is("application/json")) return Dialect::kConnectJson;
  if (is("application/proto")) return Dialect::kConnectBinary;
  return is("application/grpc") || is("application/grpc+proto") ? Dialect::kGrpc : Dialect::kPlain;
}

absl::StatusOr<std::optional<nanoseconds>> ReadCallHeaders(Dialect dialect,
                                                           const RequestHead& head) {
  if (dialect == Dialect::kGrpc) {
    const absl::string_view timeout = head[Header::kGrpcTimeout];
    if (timeout.empty()) return std::nullopt;
    return ReadTimeout("grpc-timeout", timeout.substr(0, timeout.size() - 1),
                       GrpcTimeUnit(timeout.back()));
  }
  if (const auto version = head[Header::kConnectVersion]; !version.empty() && version != "1")
    return Invalid("Connect-Protocol-Version", "must be 1");
  if (const auto coding = head[Header::kContentEncoding]; !coding.empty() && coding != "identity")
    return Compressed();
  if (head[Header::kConnectTimeout].empty()) return std::nullopt;
  return ReadTimeout("Connect-Timeout-Ms", head[Header::kConnectTimeout],
                     std::chrono::milliseconds(1));
}

absl::StatusOr<absl::string_view> BinaryMessageOf(Dialect dialect, absl::string_view body) {
  if (dialect == Dialect::kConnectBinary) return body;
  const auto* prefix = reinterpret_cast<const uint8_t*>(body.data());
  if (body.size() < kGrpcPrefixBytes ||
      boost::endian::load_big_u32(prefix + 1) != body.size() - kGrpcPrefixBytes)
    return absl::InternalError("a unary call must send exactly one whole message");
  if (prefix[0] != 0) return Compressed();
  return body.substr(kGrpcPrefixBytes);
}

absl::Status DecodeRequest(Dialect dialect, absl::string_view body,
                           google::protobuf::Message& request) {
  if (dialect == Dialect::kConnectJson) return DecodeJson(body, request);
  ASSIGN_OR_RETURN(const absl::string_view bytes, BinaryMessageOf(dialect, body));
  return ParseRequest(bytes, request);
}

HttpResponse EncodeResponse(Dialect dialect, const google::protobuf::Message& response) {
  static constexpr ConstantField kJson[] = {{"content-type", "application/json"}};
  static constexpr ConstantField kBinary[] = {{"content-type", "application/proto"}};
  static constexpr ConstantField kGrpc[] = {{"content-type", "application/grpc"}};
  static constexpr ConstantField kGrpcOk[] = {{"grpc-status", "0"}};
  if (dialect == Dialect::kConnectJson) return {.fields = kJson, .body = ResponseJson(response)};
  if (dialect == Dialect::kConnectBinary)
    return {.fields = kBinary, .body = response.SerializeAsString()};
  const size_t size = response.ByteSizeLong();
  std::string body(kGrpcPrefixBytes + size, '\0');
  auto* const prefix = reinterpret_cast<uint8_t*>(body.data());
  boost::endian::store_big_u32(prefix + 1, size);
  std::ignore = response.SerializeWithCachedSizesToArray(prefix + kGrpcPrefixBytes);
  return {.fields = kGrpc, .body = std::move(body), .trailers = kGrpcOk};
}

}  // namespace banditd
