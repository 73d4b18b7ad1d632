#include "server/calls/choose_reader.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <bit>
#include <bitset>
#include <boost/endian/conversion.hpp>
#include <vector>

#include "absl/hash/hash.h"
#include "server/base/text_ends.h"
#include "server/base/utf8.h"
#include "server/engine/definition/limits.h"

namespace banditd {
namespace {

using google::protobuf::Value;

// A tag is a field's number and its wire type (protobuf.dev/programming-guides/encoding).
constexpr uint32_t VarintTag(int field) { return field << 3; }
constexpr uint32_t DoubleTag(int field) { return field << 3 | 1; }
constexpr uint32_t LengthTag(int field) { return field << 3 | 2; }

// A map's entry is a message of these two fields.
constexpr int kMapKey = 1;
constexpr int kMapValue = 2;

// Reads a varint from the start of `bytes`, and removes it.
bool TakeVarint(absl::string_view& bytes, uint64_t& number) {
  if (!bytes.empty() && static_cast<uint8_t>(bytes[0]) < 0x80) [[likely]] {
    number = static_cast<uint8_t>(bytes[0]);
    bytes.remove_prefix(1);
    return true;
  }
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  uint64_t longer = 0;
  if (!input.ReadVarint64(&longer)) return false;
  number = longer;
  bytes.remove_prefix(input.CurrentPosition());
  return true;
}

struct Field {
  uint8_t tag = 0;
  // A varint, the bits of a double, or the length of `bytes`.
  uint64_t number = 0;
  absl::string_view bytes;
};

// Calls `read` with each of a message's fields, until that returns false. Every field that is read
// here has a tag of one byte.
template <typename Read>
bool ReadFields(absl::string_view message, Read read) {
  while (!message.empty()) {
    Field field{static_cast<uint8_t>(message[0])};
    message.remove_prefix(1);
    const uint32_t type = field.tag & 7;
    if (type == DoubleTag(0)) {
      if (message.size() < sizeof(double)) return false;
      field.number =
          boost::endian::load_little_u64(reinterpret_cast<const uint8_t*>(message.data()));
      message.remove_prefix(sizeof(double));
    } else if (!TakeVarint(message, field.number)) {
      return false;
    } else if (type == LengthTag(0)) {
      if (field.number > message.size()) return false;
      field.bytes = {message.data(), field.number};
      message.remove_prefix(field.number);
    }
    if (!read(field)) return false;
  }
  return true;
}

bool ReadText(const Field& field, absl::string_view& text) {
  text = field.bytes;
  return (field.bytes.size() <= TextEnds::kMaxWholeBytes && TextEnds(field.bytes).AreAscii()) ||
         IsUtf8({field.bytes.data(), field.bytes.size()});
}

bool ReadDouble(const Field& field, double& number) {
  number = std::bit_cast<double>(field.number);
  return true;
}

// A bid that is out of range is left to protobuf, since a later one for its arm may replace it.
bool ReadBid(absl::string_view entry, ChooseRequest::Bid& bid) {
  return ReadFields(entry, [&](const Field& field) {
    return field.tag == LengthTag(kMapKey)
               ? ReadText(field, bid.arm)
               : field.tag == DoubleTag(kMapValue) && ReadDouble(field, bid.value) &&
                     bid.value >= 0 && bid.value <= kMaxBid;
  });
}

bool ReadValue(absl::string_view value, ChooseRequest::Feature& feature) {
  return ReadFields(value, [&](const Field& field) {
    feature.number = 0;
    feature.category = {};
    switch (field.tag) {
      case VarintTag(Value::kNullValueFieldNumber):
        feature.kind = Value::kNullValue;
        return true;
      case DoubleTag(Value::kNumberValueFieldNumber):
        feature.kind = Value::kNumberValue;
        return ReadDouble(field, feature.number);
      case LengthTag(Value::kStringValueFieldNumber):
        feature.kind = Value::kStringValue;
        return ReadText(field, feature.category);
      default:
        return false;
    }
  });
}

bool ReadFeature(absl::string_view entry, ChooseRequest::Feature& feature) {
  return ReadFields(entry, [&](const Field& field) {
    return field.tag == LengthTag(kMapKey)
               ? ReadText(field, feature.name)
               : field.tag == LengthTag(kMapValue) && ReadValue(field.bytes, feature);
  });
}

class RequestReader {
 public:
  explicit RequestReader(ChooseRequests& requests) : requests_(requests) {}

  [[gnu::flatten]] bool Read(absl::string_view message) {
    ChooseRequest& request = requests_.Add();
    if (!ReadFields(message, [&](const Field& field) { return ReadField(field, request); }))
      return false;
    request.eligible = requests_.Keep(eligible_);
    request.bids = requests_.Keep(bids_);
    request.context = requests_.Keep(context_);
    eligible_.clear();
    bids_.clear();
    context_.clear();
    name_hashes_.reset();
    return true;
  }

 private:
  bool ReadField(const Field& field, ChooseRequest& request) {
    using Message = v1::ChooseArmRequest;
    switch (field.tag) {
      case LengthTag(Message::kExperimentFieldNumber):
        return ReadText(field, request.experiment);
      case LengthTag(Message::kEligibleFieldNumber):
        request.has_eligible = true;
        return ReadFields(field.bytes, [&](const Field& arm) {
          return arm.tag == LengthTag(v1::Eligible::kArmsFieldNumber) &&
                 ReadText(arm, eligible_.emplace_back());
        });
      case LengthTag(Message::kBidsFieldNumber):
        return ReadBid(field.bytes, bids_.emplace_back());
      case LengthTag(Message::kContextFieldNumber):
        return context_.size() < kMaxFeatures &&
               ReadFeature(field.bytes, context_.emplace_back()) && IsLastFeatureNew();
      case LengthTag(Message::kBaselineFieldNumber):
        return ReadText(field, request.baseline);
      case VarintTag(Message::kSlotsFieldNumber):
        request.slots = static_cast<int>(field.number);
        return true;
      case LengthTag(Message::kVisitorFieldNumber):
        return ReadText(field, request.visitor);
      case LengthTag(Message::kPreviewFieldNumber):
        return ReadText(field, request.preview);
      default:
        return false;
    }
  }

  // Only a name whose hash has been seen needs the search.
  bool IsLastFeatureNew() {
    const absl::string_view name = context_.back().name;
    const TextEnds ends(name);
    auto seen = name_hashes_[absl::HashOf(ends.head, ends.tail) % name_hashes_.size()];
    if (seen) return std::ranges::count(context_, name, &ChooseRequest::Feature::name) == 1;
    seen = true;
    return true;
  }

  ChooseRequests& requests_;
  // The lists of the request that is being read.
  std::vector<absl::string_view> eligible_;
  std::vector<ChooseRequest::Bid> bids_;
  std::vector<ChooseRequest::Feature> context_;
  std::bitset<1024> name_hashes_;
};

}  // namespace

bool ReadChooseRequests(absl::string_view bytes, bool is_batch, ChooseRequests& requests) {
  RequestReader reader(requests);
  const auto read_item = [&](const Field& field) {
    return field.tag == LengthTag(v1::BatchChooseArmRequest::kRequestsFieldNumber) &&
           requests.all().size() < kMaxBatchItems && reader.Read(field.bytes);
  };
  if (is_batch ? ReadFields(bytes, read_item) : reader.Read(bytes)) return true;
  requests.Clear();
  return false;
}

}  // namespace banditd
