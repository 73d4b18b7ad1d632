#include "server/http/track_site.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "server/http/automated.h"

namespace banditd {
namespace {

using namespace std::string_literals;

// Real user agents are under 300 bytes.
constexpr size_t kMaxLoggedHeaderBytes = 512;

// Returns what follows "/c/" or "/i/". Some mail and social sites append to a URL that has no query
// with a character other than "?".
absl::string_view LinkOf(const RequestHead& head) {
  const absl::string_view rest = absl::ClippedSubstr(head.path(), 3);
  const auto* const end = std::find_if(rest.begin(), rest.end(), [](char c) {
    return c == '&' || c == '#' || c == ';' || c == '/' || c == '%';
  });
  return rest.substr(0, end - rest.begin());
}

// Any byte that is not printable ASCII is escaped.
std::string ForLog(absl::string_view header) {
  return absl::CHexEscape(header.substr(0, kMaxLoggedHeaderBytes));
}

HttpResponse Pixel() {
  static constexpr ConstantField kFields[] = {{"content-type", "image/gif"},
                                              {"cache-control", "no-store"},
                                              {"cross-origin-resource-policy", "cross-origin"}};
  // One transparent pixel.
  return {
      .fields = kFields,
      .body = "GIF89a\1\0\1\0\x80\0\0\0\0\0\0\0\0!\xF9\4\1\0\0\0\0,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"s};
}

}  // namespace

// Each waiting click holds a connection, which bounds them.
TrackSite::TrackSite(Tracker& tracker, bool logs_sources)
    : tracker_(tracker), logs_sources_(logs_sources), waking_(2, HttpLimits().max_connections) {}

void TrackSite::Route(Exchange& exchange) {
  const RequestHead& head = exchange.head;
  absl::string_view link = LinkOf(head);
  const bool is_click = absl::StartsWith(head.path(), "/c/");
  if (!is_click && !(absl::StartsWith(head.path(), "/i/") && absl::ConsumeSuffix(&link, ".gif")))
    return exchange.Respond(TextResponse(404, "this port serves only /c/ID and /i/ID.gif"));
  if (head[Header::kMethod] != "GET" && head[Header::kMethod] != "HEAD")
    return exchange.Respond(MethodNotAllowed("GET, HEAD"));

  if (!is_click) {
    const absl::Status status = tracker_.Impression({link, IsAutomated(head)});
    exchange.Respond(status.ok() ? Pixel() : ErrorResponse(Dialect::kPlain, status));
  } else if (tracker_.IsSlowToClick(link)) {
    waking_.Respond(exchange, [this](const Exchange& whole) { return Click(whole); });
  } else {
    exchange.Respond(Click(exchange));
  }
}

HttpResponse TrackSite::Click(const Exchange& exchange) {
  static constexpr ConstantField kFields[] = {{"cache-control", "no-store"},
                                              {"x-robots-tag", "noindex"}};
  const RequestHead& head = exchange.head;
  std::unique_ptr<ClickSource> source;
  if (logs_sources_) {
    source = std::make_unique<ClickSource>(ClickSource{exchange.peer().address,
                                                       ForLog(head[Header::kForwardedFor]),
                                                       ForLog(head[Header::kUserAgent])});
  }
  absl::StatusOr<std::string> url =
      tracker_.Click({LinkOf(head), IsAutomated(head)}, std::move(source));
  if (!url.ok()) return ErrorResponse(Dialect::kPlain, url.status());
  HttpResponse response{.status = 302, .fields = kFields};
  response.computed_fields.emplace_back("location", *std::move(url));
  return response;
}

}  // namespace banditd
