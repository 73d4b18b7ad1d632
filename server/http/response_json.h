#pragma once

#include <google/protobuf/message.h>

#include <string>

namespace banditd {

// Returns the same JSON as ToJson(), but for the spelling of numbers and escapes. Protobuf's own
// printer goes a character at a time, which is a quarter of a decision's cost over
// HTTP. So this writes the few types of the Allocator's responses, and leaves any other to that.
std::string ResponseJson(const google::protobuf::Message& response);

}  // namespace banditd
