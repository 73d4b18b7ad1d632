#include "server/engine/ids/id_header.h"

#include <bit>
#include <cstring>
#include <string>

#include "absl/strings/escaping.h"

namespace banditd {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t kPhaseBits = 3;
constexpr uint64_t kAwaitsImpressionBit = 4;
constexpr uint64_t kClockBehindBit = 8;

template <size_t Bytes>
void WriteField(uint8_t*& cursor, uint64_t value) {
  std::memcpy(cursor, &value, Bytes);
  cursor += Bytes;
}

template <size_t Bytes>
uint64_t ReadField(const uint8_t*& cursor) {
  uint64_t value = 0;
  std::memcpy(&value, cursor, Bytes);
  cursor += Bytes;
  return value;
}

// Returns nothing unless the text begins like an id of a known version.
std::optional<Decision> ReadUnchecked(absl::string_view id) {
  std::string bytes;
  if (!absl::WebSafeBase64Unescape(id.substr(0, id_header::kBytes / 3 * 4), &bytes) ||
      bytes.size() < id_header::kBytes || id_header::VersionOf(bytes) < 1 ||
      id_header::VersionOf(bytes) > id_header::kVersion)
    return std::nullopt;
  return id_header::Read(bytes);
}

}  // namespace

void id_header::Write(const Decision& decision, uint8_t key_id, uint8_t* bytes) {
  WriteField<1>(bytes, kVersion << 4 | (decision.clock_behind ? kClockBehindBit : 0) |
                           (decision.awaits_impression ? kAwaitsImpressionBit : 0) |
                           decision.phase);
  WriteField<1>(bytes, key_id);
  WriteField<8>(bytes, decision.uid);
  WriteField<3>(bytes, decision.arm);
  WriteField<6>(bytes, decision.time);
  WriteField<4>(bytes, decision.window);
  WriteField<7>(bytes, decision.process);
  WriteField<6>(bytes, decision.counter);
}

Decision id_header::Read(absl::string_view bytes) {
  const uint64_t flags = static_cast<uint8_t>(bytes[0]);
  const auto* cursor = reinterpret_cast<const uint8_t*>(bytes.data()) + kPrefixBytes;
  return {.uid = ReadField<8>(cursor),
          .arm = static_cast<int>(ReadField<3>(cursor)),
          .phase = static_cast<v1::Experiment::State>(flags & kPhaseBits),
          .awaits_impression = (flags & kAwaitsImpressionBit) != 0,
          .clock_behind = (flags & kClockBehindBit) != 0,
          .time = static_cast<Millis>(ReadField<6>(cursor)),
          .window = static_cast<Millis>(ReadField<4>(cursor)),
          .process = ReadField<7>(cursor),
          .counter = ReadField<6>(cursor)};
}

std::pair<uint64_t, uint64_t> IssueOrder(absl::string_view id) {
  const std::optional<Decision> decision = ReadUnchecked(id);
  if (!decision) return {};
  return {decision->process, decision->counter};
}

std::optional<bool> IdAwaitsImpression(absl::string_view id, Millis time) {
  const std::optional<Decision> decision = ReadUnchecked(id);
  if (!decision || decision->time != time) return std::nullopt;
  return decision->awaits_impression;
}

}  // namespace banditd
