#include "client/ctl/command.h"
#include "client/ctl/session.h"
#include "server/base/status_macros.h"

namespace banditd {

void AddRotateKeys(Command root) {
  root.Add("rotate-keys", "Seal decision ids with a new key; pending ids stay good",
           "  banditctl rotate-keys")
      .Run([](Session& session) -> absl::Status {
        ASSIGN_OR_RETURN(const auto nothing,
                         session.Call<google::protobuf::Empty>(v1::RotateKeysRequest()));
        return session.Print(nothing, "A new key takes over in 10 s. Earlier ids stay good.\n");
      });
}

}  // namespace banditd
