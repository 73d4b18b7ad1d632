#include "client/eval/log_line.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "server/base/rapidjson.h"
#include "server/engine/definition/limits.h"

namespace banditd {
namespace {

using rapidjson::SizeType;

template <typename Number>
bool Read(absl::string_view digits, Number& number) {
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return error == std::errc() && end == digits.data() + digits.size();
}

// Handles RapidJSON's SAX events. Unknown keys are ignored.
class Handler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Handler> {
 public:
  explicit Handler(LogLine& line) : line_(line) {}

  // RapidJSON dispatches statically (CRTP), so hiding its default methods is how to override them.
  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)

  // The parser recurses, so depth is limited.
  bool StartObject() { return ++depth_ < 8; }
  bool StartArray() { return StartObject(); }
  bool EndArray(SizeType size) { return EndObject(size); }
  bool EndObject(SizeType /*size*/) { return --depth_ >= 0; }

  bool Key(const char* text, SizeType size, bool /*copy*/) {
    (depth_ == 1 ? key_ : inner_key_) = {text, size};
    return true;
  }

  bool String(const char* text, SizeType size, bool /*copy*/) {
    const absl::string_view value(text, size);
    if (key_ == "eligible")
      line_.row.eligible.push_back(value);
    else if (key_ == "context")
      line_.row.context.emplace_back(inner_key_, value);
    else if (key_ == "type")
      line_.type = value;
    else if (key_ == "decision_id")
      line_.row.decision_id = value;
    else if (key_ == "experiment")
      line_.row.experiment = value;
    else if (key_ == "arm")
      line_.row.arm = value;
    else if (key_ == "reason")
      line_.row.reason = value;
    else if (key_ == "kind")
      line_.kind = value;
    else if (key_ == "outcome")
      line_.outcome = value;
    else if (key_ == "slate")
      line_.row.slate = value;
    else if (key_ == "metric")
      line_.metric = value;
    else if (key_ == "event_id")
      line_.event_id = value;
    return true;
  }

  bool Bool(bool value) {
    if (key_ == "awaits_impression") line_.awaits_impression = value;
    return true;
  }

  bool RawNumber(const char* text, SizeType size, bool /*copy*/) {
    const absl::string_view digits(text, size);
    if (key_ == "time") return Read(digits, line_.row.time);
    if (key_ == "created") return Read(digits, line_.created);
    if (key_ == "slot") return Read(digits, line_.row.slot);
    if (key_ == "slots") return Read(digits, line_.row.slots);
    if (key_ == "closes") return Read(digits, line_.closes);
    if (key_ == "decisions") return Read(digits, line_.dropped_decisions);
    if (key_ == "feedback") return Read(digits, line_.dropped_feedback);
    double value = 0;
    if (!Read(digits, value)) return false;
    if (key_ == "context") line_.row.context.emplace_back(inner_key_, value);
    if (key_ == "probability") line_.row.probability = value;
    if (key_ == "reward") line_.row.reward = value;
    return true;
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  LogLine& line_;
  int depth_ = 0;
  absl::string_view key_;
  absl::string_view inner_key_;
};

}  // namespace

bool LogLine::Parse(std::string& text) {
  // The vectors keep their capacity from line to line.
  *this = {.row = {.eligible = std::move(row.eligible), .context = std::move(row.context)}};
  row.eligible.clear();
  row.context.clear();
  Handler handler(*this);
  rapidjson::InsituStringStream stream(text.data());
  constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag;
  thread_local rapidjson::Reader reader;
  if (reader.Parse<kFlags>(stream, handler).IsError()) return false;
  if (!(std::abs(row.reward) <= kMaxReward)) return false;
  if (type == "decision")
    return row.probability > 0 && std::ranges::count(row.eligible, row.arm) == 1;
  return type == "reward" || type == "impression" || type == "retraction" || type == "dropped";
}

}  // namespace banditd
