// JSON-RPC over standard input and output.
#include "lsp/server.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "lsp/requests.hpp"

namespace graft::lsp {
namespace {

enum Fault {
  parse_error = -32700,
  invalid_request = -32600,
  unknown_method = -32601,
  invalid_parameters = -32602,
  request_failed = -32803
};

// Nothing at the end of the input.
std::optional<std::string> receive() {
  constexpr std::string_view field = "Content-Length:";
  std::size_t length = 0;
  for (char line[256]; std::fgets(line, sizeof line, stdin) != nullptr;) {
    if (strncasecmp(line, field.data(), field.size()) == 0)
      length = std::strtoull(line + field.size(), nullptr, 10);
    if (line[0] != '\r' && line[0] != '\n') continue;
    if (length > limits::message_bytes)
      throw Error(fmt::format("a message may have at most {} MiB", limits::message_bytes >> 20));
    std::string body(length, '\0');
    if (std::fread(body.data(), 1, length, stdin) < length) break;
    return body;
  }
  return std::nullopt;
}

void send(Json message) {
  message["jsonrpc"] = "2.0";
  const std::string body = message.dump(-1, ' ', false, Json::error_handler_t::replace);
  fmt::print("Content-Length: {}\r\n\r\n{}", body.size(), body);
  std::fflush(stdout);
}

void notify(const char* method, Json parameters) {
  send({{"method", method}, {"params", std::move(parameters)}});
}

// A notification has no id, so its failure can only be logged.
void fail(const Json& id, Fault code, const std::string& text) {
  if (id.is_null() && code == unknown_method) return;
  if (id.is_null() && code != parse_error)
    return notify("window/logMessage", {{"type", 1}, {"message", text}});
  send({{"id", id}, {"error", {{"code", code}, {"message", text}}}});
}

}  // namespace

bool serve(const Dialect& dialect, const PackOptions& options, const HostFactory& make_host) {
  Requests requests({dialect, options}, make_host, notify);
  bool is_shut_down = false;
  while (const auto body = receive()) {
    Json message = Json::parse(*body, nullptr, false);
    if (!message.is_object()) {
      fail({}, parse_error, "the message is no JSON object");
      continue;
    }
    if (!message["method"].is_string()) continue;
    const Json& id = message["id"];
    const auto& name = message["method"].get_ref<const std::string&>();
    if (name == "exit") break;
    try {
      const Requests::Method method = Requests::find(name);
      if (is_shut_down) {
        fail(id, invalid_request, "the server has been shut down");
      } else if (method == nullptr && name != "shutdown") {
        fail(id, unknown_method, "there is no method " + name);
      } else {
        is_shut_down = method == nullptr;
        Json result = is_shut_down ? Json() : (requests.*method)(message["params"]);
        if (!id.is_null()) send({{"id", id}, {"result", std::move(result)}});
      }
    } catch (const Json::exception& error) {
      fail(id, invalid_parameters, error.what());
    } catch (const Error& error) {
      fail(id, request_failed, error.diagnostics().front().message);
    } catch (const std::runtime_error& error) {
      fail(id, request_failed, error.what());
    }
  }
  return is_shut_down;
}

}  // namespace graft::lsp
