#pragma once

#include "server/http/transport/message.h"

namespace banditd {

// Whether a request says that no person made it: it is a HEAD, a prefetch, a link preview, or a
// crawler that names itself. Tools such as curl and headless browsers pass as people.
bool IsAutomated(const RequestHead& head);

}  // namespace banditd
