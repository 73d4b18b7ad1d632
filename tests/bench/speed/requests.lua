-- For wrk: asks for each path in a file in turn, with a browser's user agent. With a second argument,
-- it posts that as JSON.
local requests = {}
local sent = 0

function init(args)
  wrk.headers["User-Agent"] =
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"
  if args[2] then wrk.headers["Content-Type"] = "application/json" end
  for path in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format(args[2] and "POST" or "GET", path, nil, args[2])
  end
  collectgarbage("stop")
end

function request()
  sent = sent % #requests + 1
  return requests[sent]
end
