#include "server/http/automated.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace banditd {
namespace {

// Parts of user agents, in lower case. By custom a crawler gives its own URL after a plus sign.
// Mail providers' image proxies are not here, since they fetch a pixel when a person opens the
// mail.
constexpr auto kAutomatedAgents = std::to_array<absl::string_view>(
    {"crawl",       "spider",        "scrap",       "preview",  "fetcher",    "+http",
     "externalhit", "whatsapp/",     "embedly",     "iframely", "slurp",      "vkshare",
     "slack-",      "mediapartners", "googleother", "google-",  "lighthouse", "pingdom",
     "archiver",    "linkcheck",     "validator",   "monitor",  "scanner"});

// Cubot makes phones.
bool NamesBot(absl::string_view agent) {
  return absl::StrContains(agent, "bot") && !absl::StrContains(agent, "cubot");
}

}  // namespace

bool IsAutomated(const RequestHead& head) {
  if (head[Header::kMethod] == "HEAD") return true;
  const std::string purpose = absl::AsciiStrToLower(head[Header::kPurpose]);
  if (absl::StrContains(purpose, "prefetch") || absl::StrContains(purpose, "preview")) return true;
  const std::string agent = absl::AsciiStrToLower(head[Header::kUserAgent]);
  return NamesBot(agent) || std::ranges::any_of(kAutomatedAgents, [&](absl::string_view part) {
           return absl::StrContains(agent, part);
         });
}

}  // namespace banditd
