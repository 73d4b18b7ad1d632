#include "server/net/tokens.h"

#include <sodium.h>

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "server/base/invalid.h"
#include "server/base/read_file.h"

namespace banditd {
namespace {

// This is a judgement: it rules out short passwords, and 16 random hex digits hold 64 bits.
constexpr size_t kMinTokenLength = 16;

std::string Digest(absl::string_view token) {
  std::string digest(crypto_generichash_BYTES, '\0');
  crypto_generichash(reinterpret_cast<uint8_t*>(digest.data()), digest.size(),
                     reinterpret_cast<const uint8_t*>(token.data()), token.size(), nullptr, 0);
  return digest;
}

bool IsPattern(absl::string_view word) {
  return std::ranges::all_of(word, [](char letter) {
    return absl::ascii_isalnum(letter) || absl::StrContains("._-*", letter);
  });
}

}  // namespace

absl::StatusOr<Tokens> Tokens::Parse(absl::string_view text) {
  const absl::flat_hash_map<std::string, Role> roles{
      {"selector", Role::kSelector}, {"viewer", Role::kViewer}, {"operator", Role::kOperator}};
  Tokens tokens;
  int number = 0;
  for (const std::string& line : SplitLines(text)) {
    const std::string location = absl::StrCat("line ", ++number);
    std::vector<absl::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    words.erase(std::ranges::find(words, '#', &absl::string_view::front), words.end());
    if (words.empty()) continue;
    const auto is_plain = [](absl::string_view word) {
      return std::ranges::all_of(word, absl::ascii_isgraph);
    };
    if (words.size() < 3 || !std::ranges::all_of(words, is_plain)) {
      return Invalid(
          location, "must be ROLE NAME TOKEN and then any patterns, in ASCII and parted by spaces");
    }
    const auto role = roles.find(absl::AsciiStrToLower(words[0]));
    if (role == roles.end())
      return Invalid(location, "must begin with selector, viewer or operator");
    if (words[2].size() < kMinTokenLength) {
      return Invalid(location, "the token is shorter than ", kMinTokenLength,
                     " characters; make one with `openssl rand -hex 24`");
    }
    if (!std::all_of(words.begin() + 3, words.end(), IsPattern)) {
      return Invalid(location,
                     "after the token come only patterns like team-a.*, parted by spaces, "
                     "each of letters, digits, '.', '_', '-' and '*'");
    }
    const auto principal = std::make_shared<const Principal>(
        Principal{role->second, std::string(words[1]),
                  Scope(std::vector<std::string>(words.begin() + 3, words.end()))});
    if (!tokens.by_digest_.emplace(Digest(words[2]), principal).second) {
      return Invalid(location, "the token is on an earlier line too");
    }
  }
  return tokens;
}

PrincipalPtr Tokens::Find(absl::string_view token) const {
  const auto found = by_digest_.find(Digest(token));
  return found == by_digest_.end() ? nullptr : found->second;
}

}  // namespace banditd
