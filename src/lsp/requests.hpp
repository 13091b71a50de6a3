// The protocol's methods, as functions from JSON to JSON.
#pragma once

#include <functional>
#include <graft/check.hpp>
#include <nlohmann/json_fwd.hpp>

#include "lsp/positions.hpp"
#include "lsp/workspace.hpp"

namespace graft::lsp {

using Json = nlohmann::json;

class Requests {
 public:
  using Notify = std::function<void(const char* method, Json parameters)>;
  using Method = Json (Requests::*)(const Json& parameters);

  Requests(Workspace workspace, HostFactory make_host, Notify notify)
      : workspace_(std::move(workspace)),
        make_host_(std::move(make_host)),
        notify_(std::move(notify)) {}

  /// Null for a method that is not served.
  static Method find(std::string_view method);

 private:
  Json initialize(const Json& parameters);
  Json open(const Json& parameters);
  Json change(const Json& parameters);
  Json save(const Json& parameters);
  Json close(const Json& parameters);
  Json complete(const Json& parameters);
  Json describe_completion(const Json& item);
  Json hover(const Json& parameters);
  Json definition(const Json& parameters);
  Json references(const Json& parameters);
  Json rename(const Json& parameters);
  Json outline(const Json& parameters);
  Json format(const Json& parameters);
  Json lenses(const Json& parameters);
  Json execute(const Json& parameters);

  void update(const Json& parameters, std::optional<std::string> text, bool is_saved);
  void publish(const std::string& path, std::span<const Diagnostic> further = {});
  Json diagnostic(const std::string& path, const Diagnostic& found);
  std::optional<Occurrence> name_at(const Json& parameters);
  const Lines& lines(const std::string& file);
  std::string uri(const std::string& file) const;
  Json range(const Place& place);
  Json location(const Place& place);
  Place place_of(const Location& location);

  Workspace workspace_;
  HostFactory make_host_;
  Notify notify_;
  std::map<std::string, std::string> uris_;  // of the open files, as the editor spells them
  std::map<std::string, Lines> lines_;       // since the last edit
};

}  // namespace graft::lsp
