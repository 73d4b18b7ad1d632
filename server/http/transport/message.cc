#include "server/http/transport/message.h"

#include <algorithm>

#include "absl/strings/match.h"

namespace banditd {
namespace {

struct KeptHeader {
  absl::string_view name;
  Header header;
};

// The commonest come first.
constexpr std::array<KeptHeader, 19> kKeptHeaders{{
    {":method", Header::kMethod},
    {":path", Header::kTarget},
    {":authority", Header::kHost},
    {"content-type", Header::kContentType},
    {"user-agent", Header::kUserAgent},
    {"host", Header::kHost},
    {"grpc-timeout", Header::kGrpcTimeout},
    {"authorization", Header::kAuthorization},
    {"content-encoding", Header::kContentEncoding},
    {"origin", Header::kOrigin},
    {"sec-fetch-site", Header::kFetchSite},
    {"expect", Header::kExpect},
    {"connect-timeout-ms", Header::kConnectTimeout},
    {"connect-protocol-version", Header::kConnectVersion},
    {"sec-purpose", Header::kPurpose},
    {"purpose", Header::kPurpose},
    {"x-purpose", Header::kPurpose},
    {"x-moz", Header::kPurpose},
    {"x-forwarded-for", Header::kForwardedFor},
}};

}  // namespace

bool RequestHead::Add(absl::string_view name, absl::string_view value) {
  const auto* kept = std::ranges::find_if(kKeptHeaders, [name](const KeptHeader& known) {
    return known.name.size() == name.size() && known.name.back() == (name.back() | 0x20) &&
           (known.name == name || absl::EqualsIgnoreCase(known.name, name));
  });
  if (kept == kKeptHeaders.end()) return true;
  if (const absl::string_view host = (*this)[Header::kHost];
      kept->header == Header::kHost && !host.empty())
    return host == value;
  Set(kept->header, value);
  return true;
}

void RequestHead::Set(Header header, absl::string_view value) {
  const size_t start = text_.size();
  spans_[static_cast<size_t>(header)] = {start, value.size()};
  text_.resize(start + value.size());
  std::ranges::copy(value, text_.data() + start);
}

absl::string_view RequestHead::path() const {
  const absl::string_view target = (*this)[Header::kTarget];
  return target.substr(0, target.find('?'));
}

absl::string_view RequestHead::query() const {
  return absl::ClippedSubstr((*this)[Header::kTarget], path().size() + 1);
}

}  // namespace banditd
