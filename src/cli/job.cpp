#include "cli/job.hpp"

#include <algorithm>
#include <climits>

#include <fmt/core.h>

#include "cli/packs.hpp"
#include "onnx/io/side_file.hpp"

namespace graft::cli {
namespace {

void add(RunResult& total, const RunResult& result) {
  total.stop = result.stop;
  total.rewrites += result.rewrites;
  total.warnings.insert(total.warnings.end(), result.warnings.begin(), result.warnings.end());
  const auto earlier = static_cast<std::ptrdiff_t>(total.firings.size());
  for (const RunResult::Firings& fired : result.firings) {
    const auto end = total.firings.begin() + earlier;
    const auto same = std::find_if(total.firings.begin(), end,
                                   [&](const auto& other) { return other.rule == fired.rule; });
    if (same != end) {
      same->count += fired.count;
    } else {
      total.firings.push_back(fired);
    }
  }
}

}  // namespace

void Job::check(std::string_view option) const {
  if (options.disabled.empty()) return;
  std::vector<std::string> known{"dead_nodes", "duplicates", "inlining"};
  for (const Pack& pack : packs) {
    for (std::string& name : pack.rule_names()) known.push_back(std::move(name));
  }
  for (const auto& name : options.disabled) require_known(option, "rule", name, known);
}

void Job::convert(onnx::Model& model) const {
  if (!opset) return;
  model.raise_opset(static_cast<int>(std::min<std::uint64_t>(*opset, INT_MAX)), options.observers);
}

RunResult Job::rewrite(onnx::Model& model,
                       const std::function<void(const Pack&, const RunResult&)>& after_each) const {
  RunOptions remaining = options;
  RunResult total;
  for (const Pack& pack : packs) {
    const RunResult result = apply(pack, model, remaining);
    if (after_each) after_each(pack, result);
    add(total, result);
    if (result.stop != RunResult::Stop::nothing_fires) break;
    if (remaining.max_rewrites) *remaining.max_rewrites -= result.rewrites;
  }
  return total;
}

void require_own_place(std::string_view option, const std::filesystem::path& path,
                       const std::filesystem::path& input, const std::filesystem::path& output) {
  for (const std::filesystem::path* model : {&input, &output}) {
    if (model->empty() || !onnx::is_same_place(path, *model)) continue;
    throw UsageError(fmt::format("{} would overwrite the model {}", option, model->string()));
  }
}

void save_with_provenance(ProvenanceRecorder& recorder, const std::filesystem::path& path,
                          const std::function<void()>& save_model) {
  onnx::SideFile file(path);
  recorder.write_json([&](std::string_view piece) { file.write(piece); });
  save_model();
  file.publish();
}

}  // namespace graft::cli
