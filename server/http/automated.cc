#include "server/http/automated.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace banditd {
namespace {

// A part of a user agent that marks a machine, unless the agent has the second part too.
struct AgentMark {
  absl::string_view part;
  absl::string_view unless = {};
};

// These are in lower case. By custom a crawler gives its own URL, or calls itself compatible, as
// only Internet Explorer otherwise does. Cubot makes phones. Mail providers' image proxies pass,
// since they fetch a pixel when a person opens the mail.
constexpr auto kAgentMarks = std::to_array<AgentMark>({{"bot", "cubot"},
                                                       {"://", "yahoomailproxy"},
                                                       {"compatible;", "msie"},
                                                       {"crawl"},
                                                       {"spider"},
                                                       {"scrap"},
                                                       {"preview"},
                                                       {"fetcher"},
                                                       {"externalhit"},
                                                       {"whatsapp/"},
                                                       {"iframely"},
                                                       {"slack-"},
                                                       {"mediapartners"},
                                                       {"googleother"},
                                                       {"google-"},
                                                       {"lighthouse"},
                                                       {"pingdom"},
                                                       {"archiver"},
                                                       {"linkcheck"},
                                                       {"validator"},
                                                       {"monitor"},
                                                       {"scanner"}});

}  // namespace

bool IsAutomated(const RequestHead& head) {
  if (head[Header::kMethod] == "HEAD") return true;
  const std::string purpose = absl::AsciiStrToLower(head[Header::kPurpose]);
  if (absl::StrContains(purpose, "prefetch") || absl::StrContains(purpose, "preview")) return true;
  const std::string agent = absl::AsciiStrToLower(head[Header::kUserAgent]);
  return std::ranges::any_of(kAgentMarks, [&](const AgentMark& mark) {
    return absl::StrContains(agent, mark.part) &&
           (mark.unless.empty() || !absl::StrContains(agent, mark.unless));
  });
}

}  // namespace banditd
