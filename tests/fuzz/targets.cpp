#include "targets.hpp"

#include <algorithm>
#include <optional>
#include <stdexcept>

#include <graft/onnx.hpp>
#include <graft/provenance.hpp>

#include <graft/check.hpp>

namespace graft::fuzz {
namespace {

// Tests and records are asked about one by one, and each has limits of its own.
constexpr std::size_t most_questions = 8;

// Answers every import, so that no input can name a file.
std::vector<SourceFile> resolve(std::string_view name) {
  if (name == "std.patterns" || name == "std.cleanup") return {};
  return {{"other.rule", "pattern twice(x) = x + x  fn half(x) = x / 2  param size = 4"}};
}

std::unique_ptr<Host> empty_model(int opset) {
  return std::make_unique<onnx::Model>(onnx::Model::empty(opset == 0 ? onnx::newest_opset : opset));
}

template <class Action>
std::string report_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    to_json(error.diagnostics());
    return error.what();
  }
  return {};
}

// Gives the report of an error, if there is one. What is written must be readable.
template <class Change>
std::string rewrite(std::string_view bytes, Change change) {
  std::string written;
  std::string report = report_of([&] {
    onnx::Model model = onnx::Model::parse(bytes, nullptr);
    change(model);
    written = model.serialize();
  });
  if (report.empty()) onnx::Model::parse(written, nullptr, "the output");
  return report;
}

}  // namespace

std::string rules(std::string_view text) {
  std::optional<Pack> pack;
  std::string reports = report_of([&] {
    pack = Pack::compile(onnx::dialect(), {"input.rule", std::string(text)},
                         {.resolver = resolve, .allow_missing_externs = true});
  });
  if (!pack) return reports;
  reports = render(pack->warnings());
  for (std::size_t i = 0; i < std::min(test_count(*pack), most_questions); ++i) {
    reports += render(run_test(*pack, i, empty_model, [](std::string_view) {}).diagnostics);
  }
  return reports;
}

std::string model(std::string_view bytes) {
  static const Pack cleanup = Pack::load(onnx::dialect(), "std.cleanup");
  static const Pack fuse = Pack::load(onnx::dialect(), "std.ort");
  static const Pack decompose = Pack::load(onnx::dialect(), "std.decompose");
  if (bytes.size() % 2 == 1) {
    rewrite(bytes, [](onnx::Model& read) {
      read.raise_opset(onnx::newest_opset);
      apply(fuse, read);
      apply(decompose, read);
    });
  }
  return rewrite(bytes, [](onnx::Model& read) { apply(cleanup, read); });
}

std::string provenance(std::string_view json) {
  std::optional<Provenance> history;
  std::string reports = report_of([&] { history = Provenance::from_json(json); });
  if (!history) return reports;
  const std::string written = history->to_json();
  const std::vector<Provenance::Record> records = history->records();
  const std::vector<Provenance::Record> again = Provenance::from_json(written).records();
  if (records.size() != again.size()) throw std::logic_error("writing loses records");
  for (std::size_t i = 0; i < std::min(records.size(), most_questions); ++i) {
    const Provenance::Record& record = records[i];
    if (record != again[i] || record.hash() != again[i].hash()) {
      throw std::logic_error("writing changes a record");
    }
    record.tree();
    reports += report_of([&] { history->why(record.name()); });
    for (const Provenance::Record& source : record.from_node()) {
      source.removed_by();
      source.became();
      reports += report_of([&] { history->why(source.name()); });
    }
  }
  report_of([&] { history->why("no such name"); });
  return reports;
}

}  // namespace graft::fuzz
