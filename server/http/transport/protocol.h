#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "server/http/transport/connection_memory.h"
#include "server/http/transport/exchange.h"
#include "server/http/transport/limits.h"

namespace banditd {

// What an exchange knows of its connection, which it may outlive. Thread-safe.
class Link {
 public:
  virtual ~Link() = default;

  virtual const Peer& peer() const = 0;
  virtual bool IsOwnThread() const = 0;
  // Runs the job on the connection's thread, and then writes what there is to write.
  virtual void Post(std::function<void()> job) = 0;
};

// One connection's side of a version of HTTP. It takes bytes and gives bytes, and does no I/O. This
// class has what both versions share: the way of a request from its head to its response, with its
// limits. Only the connection's thread may use it.
class Protocol {
 public:
  using Steady = std::chrono::steady_clock;

  // They must outlive the protocol.
  struct Parts {
    Site& site;
    const HttpLimits& limits;
    ConnectionMemory& memory;
    std::shared_ptr<Link> link;
  };

  Protocol(const Protocol&) = delete;
  Protocol& operator=(const Protocol&) = delete;
  virtual ~Protocol() = default;

  // Tells it the time, which holds for the calls that follow.
  void SetTime(Steady::time_point now) { now_ = now; }

  virtual void Receive(absl::string_view bytes) = 0;
  // Appends what is ready to be sent, and stops once `out` has about kOutputBytes.
  virtual void Produce(std::string& out) = 0;
  static constexpr size_t kOutputBytes = size_t{64} << 10;

  // Ends the connection once the requests that have begun are answered.
  virtual void Drain() = 0;

  // Acts on whatever is overdue. Call it once NextDeadline() has passed.
  virtual void Expire() = 0;
  virtual Steady::time_point NextDeadline() const = 0;

  virtual bool WantsInput() const = 0;
  // Whether the connection is to be closed, once what Produce() gave has been sent.
  virtual bool IsFinished() const = 0;

  // Whether the site is working on a request.
  bool IsHandling() const { return handling_ > 0; }
  // The number of requests whose head has come.
  size_t requests() const { return requests_; }

 protected:
  // An exchange as the connection's thread sees it.
  class Stream final : public Exchange, public std::enable_shared_from_this<Stream> {
   public:
    enum class Stage : uint8_t { kHead, kBody, kHandling, kAnswered };

    explicit Stream(Protocol& protocol) : protocol_(protocol), link_(protocol.parts_.link) {}

    const Peer& peer() const override { return link_->peer(); }
    bool IsAbandoned() const override { return abandoned_.load(std::memory_order_relaxed); }
    void Respond(HttpResponse answer) override;
    // Responds to a request that breaks HTTP's rules, after which its bytes cannot be trusted.
    void Reject(HttpResponse answer) {
      is_malformed = true;
      Respond(std::move(answer));
    }

    Stage stage = Stage::kHead;
    // When the present stage has taken too long.
    Steady::time_point expiry;
    bool is_malformed = false;
    int32_t id = 0;
    size_t head_bytes = 0;
    std::string body;
    HttpResponse response;
    // How much of the response's body has been produced.
    size_t sent = 0;

   private:
    friend class Protocol;

    Protocol& protocol_;
    const std::shared_ptr<Link> link_;
    // It is set before the protocol is destroyed.
    std::atomic<bool> abandoned_ = false;
    size_t held_ = 0;
  };
  using StreamPtr = std::shared_ptr<Stream>;

  explicit Protocol(Parts parts) : parts_(std::move(parts)) {}

  // A subclass calls these in this order for each request, though it may skip to Close(). Those
  // in between do nothing once there is a response.
  StreamPtr Open();
  void OnHeader(Stream& stream, absl::string_view name, absl::string_view value);
  void OnHead(Stream& stream);
  void OnBody(Stream& stream, absl::string_view bytes);
  void OnEnd(const StreamPtr& stream);
  void Close(Stream& stream);

  // Answers a request that has no response at its expiry.
  static void TimeOut(Stream& stream);
  HttpResponse HeadTooLarge() const;
  HttpResponse BodyTooLarge(const Stream& stream) const;

  const HttpLimits& limits() const { return parts_.limits; }
  ConnectionMemory& memory() const { return parts_.memory; }
  Steady::time_point now() const { return now_; }

 private:
  // Is told that the stream has its response.
  virtual void OnResponse(Stream& stream) = 0;

  void Accept(Stream& stream, HttpResponse response);
  void Charge(Stream& stream);

  const Parts parts_;
  Steady::time_point now_;
  size_t handling_ = 0;
  size_t requests_ = 0;
};

std::unique_ptr<Protocol> MakeHttp1(Protocol::Parts parts);
// The client's first bytes must be the preface.
std::unique_ptr<Protocol> MakeHttp2(Protocol::Parts parts);

}  // namespace banditd
