#include "tests/support/raw_http.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <stdexcept>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/support/loopback.h"

namespace banditd {
namespace {

bool Awaits(int socket, int16_t event, int millis) {
  pollfd wanted{.fd = socket, .events = event};
  return poll(&wanted, 1, millis) > 0;
}

uint32_t NumberAt(const std::string& bytes, size_t start, size_t size) {
  uint32_t number = 0;
  for (const uint8_t byte : bytes.substr(start, size)) number = number << 8 | byte;
  return number;
}

// RFC 7541, section 5.2.
std::string Literal(const std::string& text) {
  size_t size = text.size();
  std::string bytes(1, static_cast<char>(std::min<size_t>(size, 127)));
  if (size < 127) return bytes + text;
  for (size -= 127; size >= 128; size >>= 7) bytes += static_cast<char>(size | 128);
  return bytes + static_cast<char>(size) + text;
}

}  // namespace

RawConnection::RawConnection(int port) : socket_(ConnectToLoopback(port)) {
  if (socket_ < 0) throw std::runtime_error("cannot connect");
}

RawConnection::~RawConnection() { close(socket_); }

bool RawConnection::Send(const std::string& bytes) const {
  return send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

size_t RawConnection::SendUntilBlocked(const std::string& bytes, size_t max_copies) const {
  size_t sent = 0;
  while (sent < max_copies * bytes.size() && Awaits(socket_, POLLOUT, 300)) {
    const size_t start = sent % bytes.size();
    const ssize_t more =
        send(socket_, &bytes[start], bytes.size() - start, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (more < 0) break;
    sent += more;
  }
  return sent / bytes.size();
}

bool RawConnection::ReadMore() {
  if (!Awaits(socket_, POLLIN, 30'000)) throw std::runtime_error("the server is silent");
  std::array<char, 16384> buffer{};
  const ssize_t size = recv(socket_, buffer.data(), buffer.size(), 0);
  if (size > 0) input_.append(buffer.data(), size);
  return size > 0;
}

std::string RawConnection::Read(size_t bytes) {
  while (input_.size() < bytes && ReadMore()) {
  }
  std::string taken = input_.substr(0, bytes);
  input_.erase(0, bytes);
  return taken;
}

RawResponse RawConnection::ReadResponse(bool has_body) {
  while (input_.find("\r\n\r\n") == std::string::npos) {
    if (!ReadMore()) return {};
  }
  const std::string head = Read(input_.find("\r\n\r\n") + 4);
  RawResponse response{.status = std::stoi(head.substr(9))};
  for (const absl::string_view line : absl::StrSplit(head, "\r\n")) {
    const std::pair<std::string, std::string> field =
        absl::StrSplit(line, absl::MaxSplits(": ", 1));
    response.fields[absl::AsciiStrToLower(field.first)] = field.second;
  }
  if (has_body) response.body = Read(std::stoul("0" + response.fields["content-length"]));
  return response;
}

RawResponse RawConnection::Ask(const std::string& request) {
  Send(request);
  return ReadResponse(!request.starts_with("HEAD"));
}

void RawConnection::AwaitClose() {
  while (ReadMore()) input_.clear();
}

std::string GetRequest(const std::string& target, const std::string& headers) {
  return absl::StrCat("GET ", target, " HTTP/1.1\r\nHost: localhost\r\n", headers, "\r\n");
}

std::string PostRequest(const std::string& target, const std::string& json,
                        const std::string& headers) {
  return absl::StrCat("POST ", target,
                      " HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n",
                      "Content-Length: ", json.size(), "\r\n", headers, "\r\n", json);
}

std::string BigEndian(uint32_t value) {
  std::string bytes;
  for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(value >> shift);
  return bytes;
}

std::string Http2Frame::Encode() const {
  return BigEndian(payload.size() << 8 | type) + static_cast<char>(flags) + BigEndian(stream) +
         payload;
}

std::string EncodeHeaders(const HeaderList& headers) {
  std::string block;
  for (const auto& [name, value] : headers) block += '\0' + Literal(name) + Literal(value);
  return block;
}

HeaderList GrpcHeaders(const std::string& path) {
  return {{":method", "POST"},
          {":scheme", "http"},
          {":path", path},
          {":authority", "localhost"},
          {"content-type", "application/grpc"}};
}

std::string GrpcFrames(uint32_t stream, const HeaderList& headers, const std::string& message) {
  return Http2Frame{NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, stream, EncodeHeaders(headers)}
             .Encode() +
         Http2Frame{NGHTTP2_DATA, NGHTTP2_FLAG_END_STREAM, stream,
                    '\0' + BigEndian(message.size()) + message}
             .Encode();
}

RawHttp2::RawHttp2(int port) : RawConnection(port) {
  nghttp2_hd_inflate_new(&inflater_);
  Send(NGHTTP2_CLIENT_MAGIC + Http2Frame{NGHTTP2_SETTINGS}.Encode());
}

RawHttp2::~RawHttp2() { nghttp2_hd_inflate_del(inflater_); }

std::optional<Http2Frame> RawHttp2::NextFrame() {
  const std::string head = Read(9);
  if (head.size() < 9) return std::nullopt;
  Http2Frame frame{static_cast<uint8_t>(head[3]), static_cast<uint8_t>(head[4]),
                   NumberAt(head, 5, 4), Read(NumberAt(head, 0, 3))};
  RawResponse& response = responses_[frame.stream];
  if (frame.type == NGHTTP2_DATA) response.body += frame.payload;
  if (frame.type == NGHTTP2_HEADERS) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(frame.payload.data());
    int flags = 0;
    for (size_t used = 0; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
      nghttp2_nv field{};
      used += nghttp2_hd_inflate_hd2(inflater_, &field, &flags, bytes + used,
                                     frame.payload.size() - used, 1);
      if ((flags & NGHTTP2_HD_INFLATE_EMIT) == 0) continue;
      response.fields[{field.name, field.name + field.namelen}].assign(
          field.value, field.value + field.valuelen);
    }
    nghttp2_hd_inflate_end_headers(inflater_);
    response.status = std::stoi(response.fields[":status"]);
  }
  if (frame.type == NGHTTP2_RST_STREAM && !ended_[frame.stream]) response.status = 0;
  ended_[frame.stream] |=
      frame.type == NGHTTP2_RST_STREAM ||
      (frame.type <= NGHTTP2_HEADERS && (frame.flags & NGHTTP2_FLAG_END_STREAM));
  return frame;
}

std::optional<Http2Frame> RawHttp2::AwaitFrame(uint8_t type) {
  std::optional<Http2Frame> frame;
  while ((frame = NextFrame()) && frame->type != type) {
  }
  return frame;
}

RawResponse RawHttp2::AwaitResponse(uint32_t stream) {
  while (!ended_[stream]) {
    if (!NextFrame()) return {};
  }
  return responses_[stream];
}

int64_t RawHttp2::AwaitErrorCode() {
  while (const std::optional<Http2Frame> frame = NextFrame()) {
    if (frame->type == NGHTTP2_RST_STREAM) return NumberAt(frame->payload, 0, 4);
    if (frame->type == NGHTTP2_GOAWAY) return NumberAt(frame->payload, 4, 4);
  }
  return -1;
}

}  // namespace banditd
