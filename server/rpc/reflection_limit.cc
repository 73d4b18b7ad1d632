#include "server/rpc/reflection_limit.h"

#include <grpcpp/grpcpp.h>

#include <list>
#include <mutex>
#include <utility>

#include "server/base/mutex.h"

namespace banditd {
namespace {

// Reflection is the only service with synchronous handlers, so these see its streams alone.
class OpenStreams final : public grpc::Server::GlobalCallbacks {
 public:
  void PreSynchronousRequest(grpc::ServerContext* context) override {
    const Lock lock(mutex_);
    open_.push_back(context);
    if (std::cmp_less_equal(open_.size(), kMaxReflectionStreams)) return;
    open_.front()->TryCancel();
    open_.pop_front();
  }

  void PostSynchronousRequest(grpc::ServerContext* context) override {
    const Lock lock(mutex_);
    open_.remove(context);
  }

 private:
  Mutex mutex_;
  std::list<grpc::ServerContext*> open_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

void LimitReflectionStreams() {
  static std::once_flag once;
  std::call_once(once, [] { grpc::Server::SetGlobalCallbacks(new OpenStreams); });
}

}  // namespace banditd
