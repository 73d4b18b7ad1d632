#include "server/http/pages.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "server/base/asset.h"

namespace banditd {

// The build defines this.
std::span<const Asset> ConsoleFiles();

namespace {

// It is far more than the scrapers of one server.
constexpr size_t kMaxWaitingPages = 256;

HttpResponse PageResponse(const char* content_type, std::string body) {
  static constexpr ConstantField kFields[] = {
      {"content-security-policy",
       "default-src 'self'; img-src data:; form-action 'none'; frame-ancestors 'none'"},
      {"cross-origin-resource-policy", "same-origin"},
      {"x-content-type-options", "nosniff"},
      {"cache-control", "no-store"}};
  return {.fields = kFields,
          .computed_fields = {{"content-type", content_type}},
          .body = std::move(body)};
}

const Asset* FindAsset(absl::string_view path) {
  const absl::string_view name = path == "/" ? "index.html" : absl::ClippedSubstr(path, 1);
  const auto found = std::ranges::find(ConsoleFiles(), name, &Asset::name);
  return found == ConsoleFiles().end() ? nullptr : &*found;
}

}  // namespace

Pages::Pages(Engine& engine, const Access& access, const HttpCounters& counters)
    : engine_(engine), access_(access), counters_(counters), metrics_work_(1, kMaxWaitingPages) {}

void Pages::Route(Exchange& exchange) {
  const absl::string_view path = exchange.head.path();
  // The page's own files hold no data, and it needs them to ask for a token.
  if (const Asset* asset = FindAsset(path)) {
    const char* type = absl::EndsWith(asset->name, ".js")    ? "text/javascript"
                       : absl::EndsWith(asset->name, ".css") ? "text/css"
                                                             : "text/html";
    return exchange.Respond(PageResponse(type, std::string(asset->bytes)));
  }
  const absl::StatusOr<PrincipalPtr> principal =
      access_.Check(Role::kViewer, exchange.head[Header::kAuthorization]);
  if (!principal.ok()) return exchange.Fail(principal.status());
  if (path != "/metrics")
    return exchange.Fail(
        absl::NotFoundError("there is no such page; click and impression URLs are on --track"));
  metrics_work_.Respond(exchange, [this, principal = *principal](const Exchange& /*whole*/) {
    return PageResponse("text/plain; version=0.0.4; charset=utf-8",
                        RenderMetrics(engine_, counters_, ScopeOf(principal)));
  });
}

}  // namespace banditd
