#include "server/net/address.h"

#include <netdb.h>

#include <array>
#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "server/base/invalid.h"
#include "server/base/text.h"

namespace banditd {

absl::StatusOr<Address> Address::Resolve(const std::string& text) {
  Address address;
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos || colon == 0 || absl::StrContains(text, "://") ||
      !absl::SimpleAtoi(text.substr(colon + 1), &address.port) || address.port < 0 ||
      address.port > 65535) {
    return Invalid(Quote(text), "is not HOST:PORT, such as 127.0.0.1:50051");
  }
  const std::string host(absl::StripSuffix(absl::StripPrefix(text.substr(0, colon), "["), "]"));
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, nullptr, &found); error != 0) {
    return Invalid(Quote(text), gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> list(found, freeaddrinfo);
  while (found->ai_family != AF_INET && found->ai_next != nullptr) found = found->ai_next;
  std::array<char, NI_MAXHOST> numeric{};
  getnameinfo(found->ai_addr, found->ai_addrlen, numeric.data(), numeric.size(), nullptr, 0,
              NI_NUMERICHOST);
  address.host = numeric.data();
  address.loopback = absl::StartsWith(address.host, "127.") || address.host == "::1";
  return address;
}

absl::Status Address::CannotListen() const {
  return absl::FailedPreconditionError(
      absl::StrCat("cannot listen on ", ToString(),
                   ": the port is in use or not permitted, or the address is not this machine's"));
}

std::string Address::ToString() const {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port)
                                      : absl::StrCat(host, ":", port);
}

}  // namespace banditd
