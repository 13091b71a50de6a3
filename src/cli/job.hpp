// What `graft apply` does to a model, for every front end.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <graft/onnx.hpp>
#include <graft/provenance.hpp>
#include <graft/rewrite.hpp>

namespace graft::cli {

inline constexpr std::string_view default_pack = "std.cleanup";

struct Job {
  std::vector<Pack> packs;
  std::optional<std::uint64_t> opset;
  /// `max_rewrites` counts over all the packs.
  RunOptions options;

  /// Throws UsageError if a disabled rule is in no pack. `option` is what the user calls that list.
  void check(std::string_view option) const;
  void convert(onnx::Model& model) const;
  /// Runs the packs in order, and adds up their results.
  RunResult rewrite(
      onnx::Model& model,
      const std::function<void(const Pack&, const RunResult&)>& after_each = {}) const;
};

/// Throws UsageError if a file written at `path` would replace one of the models. Each may be
/// empty.
void require_own_place(std::string_view option, const std::filesystem::path& path,
                       const std::filesystem::path& input, const std::filesystem::path& output);

/// Calls `save_model`, and writes the provenance too. If that cannot be written, neither is.
void save_with_provenance(ProvenanceRecorder& recorder, const std::filesystem::path& path,
                          const std::function<void()>& save_model);

}  // namespace graft::cli
