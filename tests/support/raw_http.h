// Clients that send whatever bytes they are told to, and so can break HTTP's rules.
#pragma once

#include <nghttp2/nghttp2.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace banditd {

// Names are in lower case. HTTP/2's trailers are among the fields.
struct RawResponse {
  int status = 0;
  std::map<std::string, std::string> fields;
  std::string body;
};

// A blocking connection to a loopback port. A wait of 30 s throws.
class RawConnection {
 public:
  explicit RawConnection(int port);
  RawConnection(const RawConnection&) = delete;
  RawConnection& operator=(const RawConnection&) = delete;
  ~RawConnection();

  // Returns false if the server has closed it.
  bool Send(const std::string& bytes) const;
  // Sends copies until the server has stopped reading, or `max_copies` have gone. Returns how many.
  size_t SendUntilBlocked(const std::string& bytes, size_t max_copies) const;

  // Returns fewer bytes only if the server closes the connection.
  std::string Read(size_t bytes);
  // Reads an HTTP/1.1 response. Its status is 0 if the connection closes first.
  RawResponse ReadResponse(bool has_body = true);
  RawResponse Ask(const std::string& request);

  // Discards input until the server closes the connection.
  void AwaitClose();

 private:
  bool ReadMore();

  const int socket_;
  std::string input_;
};

// `headers` are whole lines.
std::string GetRequest(const std::string& target, const std::string& headers = "");
std::string PostRequest(const std::string& target, const std::string& json,
                        const std::string& headers = "");

struct Http2Frame {
  uint8_t type = 0;
  uint8_t flags = 0;
  uint32_t stream = 0;
  std::string payload;

  std::string Encode() const;
};

using HeaderList = std::vector<std::pair<std::string, std::string>>;
// Encodes each as a literal, with no indexing.
std::string EncodeHeaders(const HeaderList& headers);
HeaderList GrpcHeaders(const std::string& path);
// Returns the frames of a whole gRPC call, whose message fits in one frame.
std::string GrpcFrames(uint32_t stream, const HeaderList& headers, const std::string& message);
std::string BigEndian(uint32_t value);

// It has sent the preface and its settings.
class RawHttp2 : public RawConnection {
 public:
  explicit RawHttp2(int port);
  ~RawHttp2();

  // Skips other frames. Returns nothing if the server closes the connection first.
  std::optional<Http2Frame> AwaitFrame(uint8_t type);
  // Reads to the stream's end. The status is 0 if it is reset, or the connection closes.
  RawResponse AwaitResponse(uint32_t stream);
  // Returns the code of the next RST_STREAM or GOAWAY, or -1 if the connection closes first.
  int64_t AwaitErrorCode();

 private:
  std::optional<Http2Frame> NextFrame();

  nghttp2_hd_inflater* inflater_ = nullptr;
  std::map<uint32_t, RawResponse> responses_;
  std::map<uint32_t, bool> ended_;
};

}  // namespace banditd
