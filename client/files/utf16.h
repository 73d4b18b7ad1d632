#pragma once

#include <boost/locale/encoding_utf.hpp>
#include <string>
#include <string_view>

namespace banditd {

// Whether the bytes begin with a byte-order mark of UTF-16, as spreadsheets' "Unicode text" does.
inline bool IsUtf16(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

// Converts such bytes to UTF-8, without the mark.
inline std::string FromUtf16(std::string_view bytes) {
  const size_t high = bytes[0] == '\xFE' ? 0 : 1;
  std::u16string units;
  for (size_t i = 2; i + 1 < bytes.size(); i += 2) {
    units += static_cast<char16_t>(static_cast<unsigned char>(bytes[i + high]) << 8 |
                                   static_cast<unsigned char>(bytes[i + 1 - high]));
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

}  // namespace banditd
