#include "server/http/response_json.h"

#include "absl/strings/str_cat.h"
#include "server/base/json_writer.h"
#include "server/base/to_json.h"

namespace banditd {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Writes one value of a field, with an `index` of -1 if it is not repeated. Returns false for what
// the Allocator's responses never hold.
bool WriteValue(const Message& message, const FieldDescriptor* field, int index, JsonWriter& json);

bool WriteMessage(const Message& message, JsonWriter& json) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  // Timestamps and the like have forms of their own.
  if (type.file()->package() == "google.protobuf") return false;
  json.StartObject();
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor* field = type.field(i);
    if (field->is_map()) return false;
    if (field->has_presence() && !reflection.HasField(message, field)) continue;
    json.Key(field->json_name());
    if (!field->is_repeated()) {
      if (!WriteValue(message, field, -1, json)) return false;
      continue;
    }
    json.StartArray();
    for (int index = 0, size = reflection.FieldSize(message, field); index < size; ++index) {
      if (!WriteValue(message, field, index, json)) return false;
    }
    json.EndArray();
  }
  return json.EndObject();
}

bool WriteValue(const Message& message, const FieldDescriptor* field, int index, JsonWriter& json) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  if (field->type() == FieldDescriptor::TYPE_MESSAGE) {
    return WriteMessage(index < 0 ? reflection.GetMessage(message, field)
                                  : reflection.GetRepeatedMessage(message, field, index),
                        json);
  }
  if (index >= 0) return false;
  std::string scratch;
  switch (field->type()) {
    case FieldDescriptor::TYPE_STRING:
      json.Value(reflection.GetStringReference(message, field, &scratch));
      return true;
    case FieldDescriptor::TYPE_ENUM:
      json.Value(reflection.GetEnum(message, field)->name());
      return true;
    case FieldDescriptor::TYPE_INT32:
      return json.Int(reflection.GetInt32(message, field));
    case FieldDescriptor::TYPE_DOUBLE:
      // RapidJSON refuses a number that is not finite.
      return json.Double(reflection.GetDouble(message, field));
    default:
      return false;
  }
}

}  // namespace

std::string ResponseJson(const Message& response) {
  JsonWriter json;
  return WriteMessage(response, json) ? absl::StrCat(json.text(), "\n") : ToJson(response, false);
}

}  // namespace banditd
