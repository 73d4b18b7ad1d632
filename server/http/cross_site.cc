#include "server/http/cross_site.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace banditd {

absl::Status CheckHostIsLoopback(const RequestHead& head) {
  absl::string_view host = head[Header::kHost];
  if (const size_t colon = host.find_last_not_of("0123456789");
      colon != host.npos && host[colon] == ':')
    host = host.substr(0, colon);
  // A browser takes a host that ends in a number as an address, and never looks it up.
  const bool is_numeric =
      std::ranges::all_of(host, [](char c) { return c == '.' || absl::ascii_isdigit(c); });
  if ((is_numeric && absl::StartsWith(host, "127.")) || host == "[::1]" ||
      absl::EqualsIgnoreCase(host, "localhost"))
    return absl::OkStatus();
  return absl::PermissionDeniedError("ask for this server as localhost or 127.0.0.1");
}

// Behind a proxy that changes the host, only Sec-Fetch-Site shows that the origin is the same.
absl::Status CheckSameOrigin(const RequestHead& head) {
  absl::string_view origin = head[Header::kOrigin];
  if (origin.empty() || head[Header::kFetchSite] == "same-origin") return absl::OkStatus();
  if ((absl::ConsumePrefix(&origin, "http://") || absl::ConsumePrefix(&origin, "https://")) &&
      absl::EqualsIgnoreCase(origin, head[Header::kHost]))
    return absl::OkStatus();
  return absl::PermissionDeniedError(
      "another site's page may not use this server; call it from your own server");
}

}  // namespace banditd
