#include "client/files/message_file.h"

#include <algorithm>
#include <array>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "bandit/v1/experiment.pb.h"
#include "client/files/scalars.h"
#include "client/files/yaml_document.h"
#include "google/protobuf/util/time_util.h"
#include "server/base/read_file.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/base/utf8.h"
#include "server/base/v1.h"

namespace banditd {
namespace {

using Field = google::protobuf::FieldDescriptor;
using google::protobuf::Descriptor;
using google::protobuf::Message;

// YAML's aliases can make a small file expand enormously. The limit is four times the largest file
// that ReadFile() accepts.
constexpr int64_t kMaxExpandedBytes = int64_t{64} << 20;

const Field* FindField(const Descriptor& type, const std::string& key) {
  if (const Field* exact = type.FindFieldByName(key)) return exact;
  for (int i = 0; i < type.field_count(); ++i) {
    if (FoldKey(type.field(i)->name()) == FoldKey(key)) return type.field(i);
  }
  return nullptr;
}

std::string ListKeys(const Descriptor& type) {
  // An experiment's fields from 10 to 16 are the server's to set, but for its first state.
  const auto is_output = [&](int number) {
    return type.name() == "Experiment" && number >= 10 && number <= 16 &&
           number != v1::Experiment::kStateFieldNumber;
  };
  std::vector<std::string> keys;
  for (int i = 0; i < type.field_count(); ++i) {
    if (!is_output(type.field(i)->number())) keys.emplace_back(type.field(i)->name());
  }
  return absl::StrJoin(keys, ", ");
}

absl::StatusOr<int> ParseEnum(const Field& field, const std::string& text) {
  std::vector<std::string> names;
  for (int i = 0; i < field.enum_type()->value_count(); ++i) {
    const auto& value = *field.enum_type()->value(i);
    if (FoldKey(value.name()) == FoldKey(text) || absl::StrCat(value.number()) == text)
      return value.number();
    if (value.number() != 0) names.emplace_back(value.name());
  }
  return absl::InvalidArgumentError(
      absl::StrCat(Quote(text), " is not one of ", absl::StrJoin(names, ", ")));
}

// Sets a field that is not a message, or adds to it if it is repeated.
absl::Status SetScalar(const YAML::Node& node, const Field& field, Message& message) {
  using R = google::protobuf::Reflection;
  const R& reflection = *message.GetReflection();
  const std::string& text = node.Scalar();
  const bool add = field.is_repeated();
  switch (field.cpp_type()) {
    case Field::CPPTYPE_STRING:
      if (!IsUtf8(text)) return absl::InvalidArgumentError("is not UTF-8; save the file as UTF-8");
      add ? reflection.AddString(&message, &field, text)
          : reflection.SetString(&message, &field, text);
      return absl::OkStatus();
    case Field::CPPTYPE_DOUBLE: {
      ASSIGN_OR_RETURN(const double value, ParseNumber(text));
      add ? reflection.AddDouble(&message, &field, value)
          : reflection.SetDouble(&message, &field, value);
      return absl::OkStatus();
    }
    case Field::CPPTYPE_BOOL: {
      bool value = false;
      if (!YAML::convert<bool>::decode(node, value)) {
        return absl::InvalidArgumentError(Quote(text) + " is not true or false");
      }
      reflection.SetBool(&message, &field, value);
      return absl::OkStatus();
    }
    case Field::CPPTYPE_ENUM: {
      ASSIGN_OR_RETURN(const int value, ParseEnum(field, text));
      reflection.SetEnumValue(&message, &field, value);
      return absl::OkStatus();
    }
    default: {
      ASSIGN_OR_RETURN(const int64_t value, ParseInteger(text));
      if (field.cpp_type() == Field::CPPTYPE_INT64) {
        reflection.SetInt64(&message, &field, value);
      } else if (std::in_range<int32_t>(value)) {
        reflection.SetInt32(&message, &field, static_cast<int32_t>(value));
      } else {
        return absl::InvalidArgumentError(Quote(text) + " is too large");
      }
      return absl::OkStatus();
    }
  }
}

// Walks a YAML document and a message's fields together. `path` is the keys that lead to a node.
class Reader {
 public:
  absl::Status ReadMessage(const YAML::Node& node, const std::string& path, Message& message) {
    if (node.IsNull()) return absl::OkStatus();
    const Descriptor& type = *message.GetDescriptor();
    const bool is_duration = &type == google::protobuf::Duration::descriptor();
    if (is_duration || (node.IsScalar() && !path.empty()))
      return ReadShorthand(node, path, message);
    // `steps: [...]` stands for `steps: {steps: [...]}`.
    if (node.IsSequence() && type.field_count() == 1)
      return ReadField(node, path, *type.field(0), message);
    if (!node.IsMap())
      return Error(node, path, "needs keys with values; its keys are " + ListKeys(type));

    std::set<const void*> seen;
    for (const auto& entry : node) {
      const YAML::Node key = entry.first;
      const Field* field = FindField(type, key.Scalar());
      if (field == nullptr) {
        return Error(
            key, path,
            absl::StrCat("unknown key ", Quote(key.Scalar()), "; the keys are ", ListKeys(type)));
      }
      const std::string inner = absl::StrCat(path, path.empty() ? "" : ".", field->name());
      if (!seen.insert(field).second) return Error(key, inner, "is given twice");
      if (field->containing_oneof() != nullptr && !seen.insert(field->containing_oneof()).second) {
        const Field* other =
            message.GetReflection()->GetOneofFieldDescriptor(message, field->containing_oneof());
        if (other != nullptr)
          return Error(key, inner, absl::StrCat("cannot be given beside ", other->name()));
      }
      RETURN_IF_ERROR(ReadField(entry.second, inner, *field, message));
    }
    return absl::OkStatus();
  }

 private:
  static absl::Status Error(const YAML::Node& node, const std::string& path,
                            absl::string_view what) {
    return absl::InvalidArgumentError(
        absl::StrCat("line ", node.Mark().line + 1, ": ", path, path.empty() ? "" : ": ", what));
  }

  absl::Status ReadField(const YAML::Node& node, const std::string& path, const Field& field,
                         Message& message) {
    // As in JSON, null leaves a field out; but an empty `thompson:` chooses among alternatives.
    if (node.IsNull() && (field.message_type() == nullptr || field.containing_oneof() == nullptr)) {
      return absl::OkStatus();
    }
    if (!field.is_repeated()) return ReadValue(node, path, field, message);
    if (!node.IsSequence()) return Error(node, path, "needs a list, like [A, B]");
    int index = 0;
    for (const YAML::Node& item : node) {
      RETURN_IF_ERROR(ReadValue(item, absl::StrCat(path, "[", index++, "]"), field, message));
    }
    return absl::OkStatus();
  }

  absl::Status ReadValue(const YAML::Node& node, const std::string& path, const Field& field,
                         Message& message) {
    bytes_ += 64 + static_cast<int64_t>(node.Scalar().size());
    if (bytes_ > kMaxExpandedBytes) return Error(node, path, "the file expands past 64 MiB");
    if (field.message_type() != nullptr) {
      const auto& reflection = *message.GetReflection();
      return ReadMessage(node, path,
                         field.is_repeated() ? *reflection.AddMessage(&message, &field)
                                             : *reflection.MutableMessage(&message, &field));
    }
    if (!node.IsScalar()) return Error(node, path, "needs a single value; put text in quotes");
    const absl::Status status = SetScalar(node, field, message);
    return status.ok() ? status : Error(node, path, status.message());
  }

  // Reads a scalar that is shorthand for a whole message.
  absl::Status ReadShorthand(const YAML::Node& node, const std::string& path, Message& message) {
    const Descriptor& type = *message.GetDescriptor();
    if (&type == google::protobuf::Duration::descriptor()) {
      const auto duration = ParseDuration(node.Scalar());
      if (!duration.ok()) return Error(node, path, duration.status().message());
      message.CopyFrom(*duration);
      return absl::OkStatus();
    }
    if (auto* time = dynamic_cast<google::protobuf::Timestamp*>(&message)) {
      // YAML's writers put a space where RFC 3339 has a T.
      const std::string text = absl::StrReplaceAll(node.Scalar(), {{" ", "T"}});
      if (google::protobuf::util::TimeUtil::FromString(text, time)) return absl::OkStatus();
      return Error(node, path,
                   Quote(node.Scalar()) +
                       " is not a time with its zone, like 2027-03-01T00:00:00Z or "
                       "2027-03-01T00:00:00+01:00");
    }
    const Field* only = type.field_count() == 1 ? type.field(0) : type.FindFieldByName("name");
    if (only != nullptr) return ReadField(node, path, *only, message);
    const Field* choice = FindField(type, node.Scalar());
    if (choice != nullptr && choice->message_type() != nullptr &&
        choice->containing_oneof() != nullptr) {
      return ReadField(YAML::Node(), path, *choice, message);
    }
    return Error(node, path,
                 absl::StrCat(Quote(node.Scalar()), " needs to be keys with values; the keys are ",
                              ListKeys(type)));
  }

  int64_t bytes_ = 0;
};

}  // namespace

absl::Status ParseMessage(const std::string& given, Message& message) {
  ASSIGN_OR_RETURN(const YAML::Node document, LoadDocument(given));
  return Reader().ReadMessage(document, "", message);
}

absl::Status ReadMessage(const std::string& path, Message& message) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  const absl::Status status = ParseMessage(text, message);
  return status.ok() ? status
                     : absl::InvalidArgumentError(absl::StrCat(path, ": ", status.message()));
}

}  // namespace banditd
