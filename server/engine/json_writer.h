#pragma once

#include "absl/strings/string_view.h"
#include "server/engine/rapidjson.h"

namespace banditd {

// RapidJSON's writer, with its buffer, for the project's string types. Numbers must be finite.
class JsonWriter : public rapidjson::Writer<rapidjson::StringBuffer> {
 public:
  JsonWriter() { Clear(); }

  void Clear() {
    buffer_.Clear();
    Reset(buffer_);
  }
  absl::string_view text() const { return {buffer_.GetString(), buffer_.GetSize()}; }

  void Value(absl::string_view text) {
    String(text.empty() ? "" : text.data(), static_cast<rapidjson::SizeType>(text.size()));
  }
  void Value(double number) { Double(number); }
  void Value(int64_t number) { Int64(number); }

  JsonWriter& Key(absl::string_view key) {
    Value(key);
    return *this;
  }
  template <typename Type>
  JsonWriter& Field(absl::string_view key, const Type& value) {
    Key(key).Value(value);
    return *this;
  }

 private:
  rapidjson::StringBuffer buffer_;
};

}  // namespace banditd
