// HTTP's requests and responses, whatever its version.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/string_view.h"

namespace banditd {

// The parts of a request's head that are kept. All others are dropped as they come.
enum class Header : uint8_t {
  kMethod,
  // The path with its query.
  kTarget,
  kHost,
  kContentType,
  kContentEncoding,
  kAuthorization,
  kOrigin,
  kFetchSite,
  kExpect,
  kGrpcTimeout,
  kConnectTimeout,
  kConnectVersion,
  kUserAgent,
  // Any of the four headers with which browsers mark a prefetch or a preview.
  kPurpose,
  kForwardedFor,
  kCount,
};

// A request's method, target and headers.
class RequestHead {
 public:
  // It is empty for one that was not sent.
  absl::string_view operator[](Header header) const {
    const auto [start, size] = spans_[static_cast<size_t>(header)];
    return {text_.data() + start, size};
  }

  // Takes a header's name in any case, or one of HTTP/2's pseudo-headers. Of two with one name the
  // later stands. Returns false if it names a second, different host.
  bool Add(absl::string_view name, absl::string_view value);
  void Set(Header header, absl::string_view value);

  // The target up to its query, and the query.
  absl::string_view path() const;
  absl::string_view query() const;

 private:
  absl::InlinedVector<char, 256> text_;
  std::array<std::pair<uint32_t, uint32_t>, static_cast<size_t>(Header::kCount)> spans_{};
};

// Its name is in lower case. Both parts last as long as the program.
struct ConstantField {
  absl::string_view name;
  absl::string_view value;
};

struct HttpResponse {
  int status = 200;
  std::span<const ConstantField> fields;
  // Further fields. Each name is as for ConstantField, and each value is printable ASCII.
  std::vector<std::pair<absl::string_view, std::string>> computed_fields;
  std::string body;
  // Only HTTP/2 sends these.
  std::span<const ConstantField> trailers;
};

}  // namespace banditd
