// Feeds both versions of HTTP, in pieces, to a site that reads a request as the real ones do.
#include <fuzzer/FuzzedDataProvider.h>
#include <nghttp2/nghttp2.h>

#include <cstdlib>

#include "bandit/v1/allocator.pb.h"
#include "server/calls/choose_reader.h"
#include "server/engine/definition/url.h"
#include "server/http/automated.h"
#include "server/http/cross_site.h"
#include "server/http/transport/protocol.h"
#include "server/http/wire.h"

namespace banditd {
namespace {

class OwnThread final : public Link {
 public:
  const Peer& peer() const override { return peer_; }
  bool IsOwnThread() const override { return true; }
  void Post(std::function<void()> /*job*/) override { std::abort(); }

 private:
  const Peer peer_{"fuzzer"};
};

// It keeps some requests, to answer them later.
class EchoSite final : public Site {
 public:
  void Route(Exchange& exchange) override {
    const RequestHead& head = exchange.head;
    exchange.dialect = DialectOf(head[Header::kContentType]);
    CheckHostIsLoopback(head).IgnoreError();
    if (CheckUrl("url", head.query()).ok()) ExpandUrl(head.query(), head.path());
    const auto timeout = ReadCallHeaders(exchange.dialect, head);
    if (!timeout.ok() || !CheckSameOrigin(head).ok() || IsAutomated(head))
      return exchange.Fail(absl::InvalidArgumentError(head.path()));
    if (const auto& given = *timeout) exchange.deadline = exchange.start + *given;
    exchange.on_body = [this](const ExchangePtr& whole, const std::string& body) {
      if (body.size() % 4 == 0) return waiting.push_back(whole);
      bandit::v1::ChooseArmRequest request;
      const absl::Status status = DecodeRequest(whole->dialect, body, request);
      status.ok() ? whole->Respond(EncodeResponse(Dialect::kGrpc, request)) : whole->Fail(status);
    };
  }

  std::vector<ExchangePtr> waiting;
};

void Feed(FuzzedDataProvider input, bool is_http2) {
  const auto link = std::make_shared<OwnThread>();
  const HttpLimits limits{.max_head_bytes = 1000, .max_body_bytes = 500};
  MemoryBudget budget(1 << 20);
  ConnectionMemory memory(budget, link->peer().name);
  EchoSite site;
  auto protocol = (is_http2 ? MakeHttp2 : MakeHttp1)({site, limits, memory, link});
  auto now = Protocol::Steady::now();
  protocol->SetTime(now);
  if (is_http2) protocol->Receive({NGHTTP2_CLIENT_MAGIC "\0\0\0\4\0\0\0\0\0", 33});
  while (input.remaining_bytes() > 0 && !protocol->IsFinished()) {
    const auto step = input.ConsumeIntegral<uint8_t>();
    protocol->Receive(input.ConsumeBytesAsString(step + 1));
    if (step % 16 == 1) protocol->SetTime(now += std::chrono::seconds(step));
    if (step % 64 == 2) protocol->Drain();
    if (step % 4 == 3) {
      for (const ExchangePtr& exchange : std::exchange(site.waiting, {})) exchange->Respond({});
    }
    if (now >= protocol->NextDeadline()) protocol->Expire();
    std::string output;
    protocol->Produce(output);
  }
  protocol = nullptr;
  for (const ExchangePtr& exchange : site.waiting) exchange->Respond({});
}

}  // namespace
}  // namespace banditd

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::string_view bytes(reinterpret_cast<const char*>(data), size);
  for (const bool is_batch : {false, true}) {
    banditd::ChooseRequests requests;
    banditd::ReadChooseRequests(bytes, is_batch, requests);
  }
  for (const bool is_http2 : {false, true}) banditd::Feed({data, size}, is_http2);
  return 0;
}
