#include "server/calls/choose_reader.h"

#include <google/protobuf/io/coded_stream.h>

#include <bit>
#include <utility>
#include <vector>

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

// Each function reads the value of a field whose tag has just been read.
class ChooseReader {
 public:
  ChooseReader(absl::string_view bytes, ChooseRequests& requests)
      : bytes_(bytes),
        input_(reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int>(bytes.size())),
        requests_(requests) {}

  bool ReadOne() { return ReadRequest(static_cast<int>(bytes_.size())); }

  bool ReadBatch() {
    return ReadFields(static_cast<int>(bytes_.size()), [&](uint32_t tag) {
      int end = 0;
      return tag == LengthTag(v1::BatchChooseArmRequest::kRequestsFieldNumber) &&
             requests_.all().size() < kMaxBatchItems && ReadEnd(end) && ReadRequest(end);
    });
  }

 private:
  // Reads a length, and finds the position at which it ends.
  bool ReadEnd(int& end) {
    int size = 0;
    if (!input_.ReadVarintSizeAsInt(&size)) return false;
    const int begin = input_.CurrentPosition();
    if (std::cmp_greater(size, bytes_.size() - begin)) return false;
    end = begin + size;
    return true;
  }

  template <typename ReadField>
  bool ReadFields(int end, ReadField read_field) {
    while (input_.CurrentPosition() < end) {
      if (!read_field(input_.ReadTagNoLastTag())) return false;
    }
    return input_.CurrentPosition() == end;
  }

  template <typename ReadField>
  bool ReadMessage(ReadField read_field) {
    int end = 0;
    return ReadEnd(end) && ReadFields(end, read_field);
  }

  bool ReadText(absl::string_view& text) {
    int size = 0;
    if (!input_.ReadVarintSizeAsInt(&size)) return false;
    text = {bytes_.data() + input_.CurrentPosition(), static_cast<size_t>(size)};
    return input_.Skip(size) && IsUtf8({text.data(), text.size()});
  }

  bool ReadDouble(double& number) {
    uint64_t bits = 0;
    const bool ok = input_.ReadLittleEndian64(&bits);
    number = std::bit_cast<double>(bits);
    return ok;
  }

  bool ReadInt(int& number) {
    uint32_t bits = 0;
    const bool ok = input_.ReadVarint32(&bits);
    number = static_cast<int>(bits);
    return ok;
  }

  bool ReadEligible() {
    return ReadMessage([&](uint32_t tag) {
      return tag == LengthTag(v1::Eligible::kArmsFieldNumber) && ReadText(eligible_.emplace_back());
    });
  }

  bool ReadBid(ChooseRequest::Bid& bid) {
    return ReadMessage([&](uint32_t tag) {
      return tag == LengthTag(kMapKey) ? ReadText(bid.arm)
                                       : tag == DoubleTag(kMapValue) && ReadDouble(bid.value);
    });
  }

  bool ReadValue(ChooseRequest::Feature& feature) {
    return ReadMessage([&](uint32_t tag) {
      feature = {.name = feature.name};
      int null = 0;
      switch (tag) {
        case VarintTag(Value::kNullValueFieldNumber):
          feature.kind = Value::kNullValue;
          return ReadInt(null);
        case DoubleTag(Value::kNumberValueFieldNumber):
          feature.kind = Value::kNumberValue;
          return ReadDouble(feature.number);
        case LengthTag(Value::kStringValueFieldNumber):
          feature.kind = Value::kStringValue;
          return ReadText(feature.category);
        default:
          return false;
      }
    });
  }

  bool ReadFeature(ChooseRequest::Feature& feature) {
    return ReadMessage([&](uint32_t tag) {
      return tag == LengthTag(kMapKey) ? ReadText(feature.name)
                                       : tag == LengthTag(kMapValue) && ReadValue(feature);
    });
  }

  bool ReadRequestField(uint32_t tag, ChooseRequest& request) {
    using Message = v1::ChooseArmRequest;
    switch (tag) {
      case LengthTag(Message::kExperimentFieldNumber):
        return ReadText(request.experiment);
      case LengthTag(Message::kEligibleFieldNumber):
        request.has_eligible = true;
        return ReadEligible();
      case LengthTag(Message::kBidsFieldNumber):
        return ReadBid(bids_.emplace_back());
      case LengthTag(Message::kContextFieldNumber):
        return ReadFeature(context_.emplace_back());
      case LengthTag(Message::kBaselineFieldNumber):
        return ReadText(request.baseline);
      case VarintTag(Message::kSlotsFieldNumber):
        return ReadInt(request.slots);
      case LengthTag(Message::kVisitorFieldNumber):
        return ReadText(request.visitor);
      case LengthTag(Message::kPreviewFieldNumber):
        return ReadText(request.preview);
      default:
        return false;
    }
  }

  // Unlike the others, it is called after the length.
  bool ReadRequest(int end) {
    ChooseRequest& request = requests_.Add();
    if (!ReadFields(end, [&](uint32_t tag) { return ReadRequestField(tag, request); }))
      return false;
    request.eligible = requests_.Keep(eligible_);
    request.bids = requests_.Keep(bids_);
    request.context = requests_.Keep(context_);
    eligible_.clear();
    bids_.clear();
    context_.clear();
    return true;
  }

  const absl::string_view bytes_;
  google::protobuf::io::CodedInputStream input_;
  ChooseRequests& requests_;
  // The lists of the request that is being read.
  std::vector<absl::string_view> eligible_;
  std::vector<ChooseRequest::Bid> bids_;
  std::vector<ChooseRequest::Feature> context_;
};

}  // namespace

bool ReadChooseRequests(absl::string_view bytes, bool is_batch, ChooseRequests& requests) {
  ChooseReader reader(bytes, requests);
  if (is_batch ? reader.ReadBatch() : reader.ReadOne()) return true;
  requests.Clear();
  return false;
}

}  // namespace banditd
