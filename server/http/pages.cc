#include "server/http/pages.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "server/http/assets.h"
#include "server/http/dashboard.h"

namespace banditd {
namespace {

// It is far more than the open dashboards and scrapers of one server.
constexpr size_t kMaxWaitingPages = 256;
constexpr size_t kDashboardThreads = 4;

HttpResponse PageResponse(const char* content_type, std::string body) {
  static constexpr ConstantField kFields[] = {
      {"content-security-policy", "default-src 'self'; img-src data:; frame-ancestors 'none'"},
      {"cross-origin-resource-policy", "same-origin"},
      {"x-content-type-options", "nosniff"},
      {"cache-control", "no-store"}};
  return {.fields = kFields,
          .computed_fields = {{"content-type", content_type}},
          .body = std::move(body)};
}

const Asset* FindAsset(absl::string_view path) {
  const absl::string_view name = path == "/" ? "index.html" : absl::ClippedSubstr(path, 1);
  const auto found = std::ranges::find(Assets(), name, &Asset::name);
  return found == Assets().end() ? nullptr : &*found;
}

// The values are names of experiments, or parts of them, and no character of one needs escaping.
std::string Parameter(const RequestHead& head, absl::string_view name) {
  for (const absl::string_view pair : absl::StrSplit(head.query(), '&')) {
    const std::pair<absl::string_view, absl::string_view> parts = absl::StrSplit(pair, '=');
    if (parts.first == name) return std::string(parts.second);
  }
  return "";
}

}  // namespace

Pages::Pages(Engine& engine, const Access& access, const HttpCounters& counters)
    : engine_(engine),
      access_(access),
      counters_(counters),
      metrics_work_(1, kMaxWaitingPages),
      dashboard_work_(kDashboardThreads, kMaxWaitingPages) {}

void Pages::Route(Exchange& exchange) {
  const absl::string_view path = exchange.head.path();
  // The page's own files hold no data, and it needs them to ask for a token.
  if (const Asset* asset = FindAsset(path)) {
    const char* type = absl::EndsWith(asset->name, ".js")    ? "text/javascript"
                       : absl::EndsWith(asset->name, ".css") ? "text/css"
                                                             : "text/html";
    return exchange.Respond(PageResponse(type, std::string(asset->bytes)));
  }
  if (const auto name = access_.Check(Role::kViewer, exchange.head[Header::kAuthorization]);
      !name.ok())
    return exchange.Fail(name.status());

  if (path == "/metrics") {
    return metrics_work_.Respond(exchange, [this](const Exchange& /*whole*/) {
      return PageResponse("text/plain; version=0.0.4; charset=utf-8",
                          RenderMetrics(engine_, counters_));
    });
  }
  if (path != "/api/experiments" && path != "/api/experiment")
    return exchange.Fail(
        absl::NotFoundError("there is no such page; click and impression URLs are on --track"));
  dashboard_work_.Respond(exchange, [this](const Exchange& whole) {
    const RequestHead& head = whole.head;
    absl::StatusOr<std::string> json =
        head.path() == "/api/experiment"
            ? ShowForDashboard(engine_, Parameter(head, "name"))
            : ListForDashboard(engine_, Parameter(head, "search"), Parameter(head, "after"));
    return json.ok() ? PageResponse("application/json", *std::move(json))
                     : ErrorResponse(Dialect::kPlain, json.status());
  });
}

}  // namespace banditd
