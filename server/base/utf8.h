#pragma once

#include <boost/locale/utf.hpp>
#include <string_view>

namespace banditd {

// It is inline, since the client library links none of the server's code.
inline bool IsUtf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (auto cursor = text.begin(); cursor != text.end();) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(cursor, text.end()))) return false;
  }
  return true;
}

}  // namespace banditd
