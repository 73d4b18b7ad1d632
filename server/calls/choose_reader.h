#pragma once

#include "absl/strings/string_view.h"
#include "server/engine/serving/choose_request.h"

namespace banditd {

// Reads a serialized ChooseArmRequest, or a batch of them, in place: `requests` then points into
// `bytes`. Building the message would take most of the time of a decision with bids or features.
//
// It reads only valid requests of known fields, in which no feature comes twice. For anything else
// it returns false and leaves `requests` empty, and it is for protobuf's parser to accept or refuse
// the bytes. An arm with two bids is listed twice, and the last counts, as in protobuf.
bool ReadChooseRequests(absl::string_view bytes, bool is_batch, ChooseRequests& requests);

}  // namespace banditd
