#include "server/engine/definition/url.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "server/base/invalid.h"
#include "server/base/text.h"
#include "server/engine/definition/limits.h"

namespace banditd {
namespace {

constexpr absl::string_view kIdPlaceholder = "{decision_id}";

}  // namespace

absl::Status CheckUrl(absl::string_view field, absl::string_view url) {
  if (url.size() > kMaxUrlBytes)
    return Invalid(field, "has ", url.size(), " bytes; the limit is ", kMaxUrlBytes);
  if (!absl::StartsWithIgnoreCase(url, "http://") && !absl::StartsWithIgnoreCase(url, "https://"))
    return Invalid(field, Quote(url), " must begin with https:// or http://");
  const absl::string_view rest = url.substr(url.find("//") + 2);
  const absl::string_view authority = rest.substr(0, rest.find_first_of("/?#"));
  const absl::string_view host = authority.substr(authority.rfind('@') + 1);
  if (host.empty() || host[0] == ':' || absl::StrContains(authority, '{'))
    return Invalid(field, Quote(url), " needs a fixed host after the two slashes");
  if (std::ranges::any_of(url,
                          [](char c) { return absl::ascii_iscntrl(c) || c == ' ' || c == '\\'; }))
    return Invalid(field, Quote(url),
                   " has a space, a backslash or a control character; write a space as %20");
  // A misspelt placeholder would lose every sale in silence.
  if (absl::StrContains(url, "${") ||
      absl::StrContains(absl::AsciiStrToLower(url), "%7bdecision_id"))
    return Invalid(field, Quote(url), " must have ", kIdPlaceholder,
                   " just so, with no $ and no escaping");
  if (absl::StrReplaceAll(url, {{kIdPlaceholder, ""}}).find_first_of("{}") != std::string::npos)
    return Invalid(field, Quote(url), " has braces around something other than decision_id; ",
                   "write those that are meant as %7B and %7D");
  return absl::OkStatus();
}

std::string ExpandUrl(absl::string_view url, absl::string_view decision_id) {
  std::string expanded = absl::StrReplaceAll(url, {{kIdPlaceholder, decision_id}});
  if (std::ranges::all_of(url, absl::ascii_isascii)) return expanded;
  std::string encoded;
  for (const char c : expanded) {
    if (absl::ascii_isascii(c)) {
      encoded += c;
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", static_cast<uint8_t>(c));
    }
  }
  return encoded;
}

}  // namespace banditd
