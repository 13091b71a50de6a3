// graft._native. The package around it gives these functions their public form.
#include <pybind11/stl.h>

#include <graft/graft.hpp>

#include "base/text.hpp"
#include "driver/options.hpp"
#include "driver/show.hpp"
#include "explain/lookup.hpp"
#include "program/program.hpp"
#include "python/call.hpp"
#include "python/checks.hpp"
#include "python/externs.hpp"
#include "python/keywords.hpp"
#include "python/subject.hpp"

namespace graft::python {
namespace {

using Record = Provenance::Record;

void print_to_stderr(std::string_view line) {
  const py::gil_scoped_acquire held;
  py::print(to_str(printable(line)), py::arg("file") = py::module_::import("sys").attr("stderr"));
}

std::string json_or_nothing(std::span<const Diagnostic> warnings) {
  return warnings.empty() ? "" : to_json(warnings);
}

CompiledPack compile(py::handle given, const std::string& name,
                     const std::optional<std::string>& text) {
  Call call;
  Rules rules(given);
  return call.run([&] {
    const PackOptions options = rules.options();
    const SourceFile source{name, text.value_or("")};
    const Pack pack = text ? Pack::compile(rules.dialect, source, options)
                           : Pack::load(rules.dialect, name, options);
    require_params(options, {&pack, 1});
    return CompiledPack{pack, source, text.has_value(), options};
  });
}

py::tuple apply_packs(py::handle model_source, py::handle given, const py::dict& keywords,
                      bool keeps_provenance, const py::list& feeds, const py::object& runtime) {
  Call call;
  const Rules rules(given);
  Subject subject(model_source);
  Job& job = subject.job();
  set_keywords(job.option_table(Job::Purpose::apply), keywords);
  job.wants_provenance = keeps_provenance;
  job.options.cancel = call.cancel();
  job.options.print = print_to_stderr;
  for (const py::handle feed : feeds) job.check.feeds.push_back(to_feed(feed));
  if (!runtime.is_none()) job.check.runtime = runtime_function(runtime);
  std::vector<Diagnostic> warnings;
  job.warn = [&](std::span<const Diagnostic> more) {
    warnings.insert(warnings.end(), more.begin(), more.end());
  };
  std::optional<Provenance> provenance;
  std::optional<std::string> serialized;
  const RunResult result = call.run([&] {
    subject.load_packs(rules, warnings);
    job.end_phase("compile");
    RunResult total = job.run(subject.open());
    check_cancel(call.cancel());
    serialized = subject.save();
    if (keeps_provenance) provenance = job.recorder()->provenance();
    return total;
  });
  py::dict firings;
  for (const RunResult::Firings& fired : result.firings) firings[to_str(fired.rule)] = fired.count;
  return py::make_tuple(serialized ? py::object(py::bytes(*serialized)) : py::none(), firings,
                        result.stop == RunResult::Stop::nothing_fires, json_or_nothing(warnings),
                        provenance, job.wants_statistics ? to_json(job.statistics()) : "");
}

// The matches as JSON, and a picture of the first `drawn` of them.
std::pair<std::string, std::string> find_matches(const std::string& pattern,
                                                 py::handle model_source, py::handle given,
                                                 std::optional<std::size_t> limit,
                                                 std::optional<std::size_t> drawn) {
  Call call;
  const Rules rules(given);
  Subject subject(model_source);
  return call.run([&] {
    const Query query = rules.query(pattern);
    Host& host = subject.open();
    Matches matches = find(query, host, {limit.value_or(FindOptions().limit), call.cancel()});
    std::string json = to_json(matches, host);
    matches.found.resize(std::min(matches.found.size(), drawn.value_or(FindOptions().limit)));
    return std::pair(std::move(json), to_dot(matches, host));
  });
}

std::pair<std::string, std::string> explain_rule(const std::string& rule, py::handle model_source,
                                                 py::handle given, const py::dict& keywords,
                                                 const std::optional<std::string>& at,
                                                 std::size_t limit) {
  Call call;
  const Rules rules(given);
  Subject subject(model_source);
  Job& job = subject.job();
  set_keywords(job.option_table(Job::Purpose::explain), keywords);
  job.options.cancel = call.cancel();
  return call.run([&] {
    std::vector<Diagnostic> warnings;
    subject.load_packs(rules, warnings);
    const Explanation explanation = job.explain(rule, subject.open(), {.at = at, .limit = limit});
    return std::pair(to_json(explanation), render(explanation));
  });
}

std::string show_model(py::handle model_source, const py::dict& keywords) {
  Call call;
  Subject subject(model_source);
  View view;
  set_keywords(view.option_table(), keywords);
  return call.run([&] { return show(subject.dialect(), subject.open(), view); });
}

// All that decides what the pack does, or None if an extern function takes part.
py::object identity_of(const CompiledPack& own) {
  if (!own.options.externs.empty()) return py::none();
  const Program& program = own.pack.program();
  const py::bytes text(program.text.data(), program.text.size());
  return py::make_tuple(text, own.options.params);
}

std::string bytes_of(const py::str& name) {
  return name.attr("encode")("utf-8", "surrogateescape").cast<std::string>();
}

std::string path_of(const py::object& path) {
  return py::module_::import("os").attr("fsencode")(path).cast<std::string>();
}

void define_record(py::module_& module) {
  py::class_<Record>(module, "Record", "A node as it was in the input, or as one rewrite left it.")
      .def_property_readonly("name", [](const Record& record) { return to_str(record.name()); })
      .def_property_readonly("target", [](const Record& record) { return to_str(record.target()); })
      .def_property_readonly("graph_id", &Record::graph_id)
      .def_property_readonly("outputs",
                             [](const Record& record) {
                               py::list names;
                               for (const auto name : record.outputs()) names.append(to_str(name));
                               return names;
                             })
      .def_property_readonly("pass_name",
                             [](const Record& record) { return to_str(record.pass_name()); })
      .def_property_readonly("action",
                             [](const Record& record) {
                               py::list actions;
                               if ((record.action() & Record::create) != 0)
                                 actions.append("create");
                               if ((record.action() & Record::replace) != 0)
                                 actions.append("replace");
                               return actions;
                             })
      .def_property_readonly("from_node", &Record::from_node)
      .def_property_readonly("stack_trace",
                             [](const Record& record) { return to_str(record.stack_trace()); })
      .def_property_readonly("removed_by",
                             [](const Record& record) { return to_str(record.removed_by()); })
      .def_property_readonly("became", &Record::became)
      .def(
          "__eq__", [](const Record& a, const Record& b) { return a == b; }, py::is_operator())
      .def("__hash__", &Record::hash)
      .def("__str__", [](const Record& record) { return record.tree(); })
      .def("__repr__", [](const Record& record) {
        return "<Record " + printable(record.target()) + ' ' + printable(record.name()) + '>';
      });
}

void define_provenance(py::module_& module) {
  py::class_<Provenance>(module, "Provenance", "The history of one model.")
      .def_static("load",
                  [](const py::object& file) {
                    return Call().run([path = path_of(file)] { return Provenance::load(path); });
                  })
      .def_static("from_json",
                  [](const std::string& json) {
                    return Call().run([&] { return Provenance::from_json(json); });
                  })
      .def("to_json", &Provenance::to_json)
      .def("records", &Provenance::records)
      .def("find",
           [](const Provenance& self, const py::str& name) { return self.find(bytes_of(name)); })
      .def("why", [](const Provenance& self, const py::str& name) {
        return Call().run([&self, bytes = bytes_of(name)] { return self.why(bytes); });
      });
}

void define_module(py::module_& module) {
  module.attr("version") = GRAFT_VERSION;
  module.attr("default_pack") = onnx::default_pack;
  py::class_<CompiledPack>(module, "CompiledPack")
      .def_property_readonly("name",
                             [](const CompiledPack& own) { return to_str(own.pack.name()); })
      .def_property_readonly("identity", identity_of)
      .def_property_readonly("rule_names",
                             [](const CompiledPack& own) { return own.pack.rule_names(); })
      .def_property_readonly(
          "warnings", [](const CompiledPack& own) { return json_or_nothing(own.pack.warnings()); });
  define_arguments(module);
  define_record(module);
  define_provenance(module);
  const py::class_<Dialect> dialect(module, "CompiledDialect");
  module.def("compile_dialect", [](const std::string& name, const std::string& text) {
    return Call().run([&] { return Dialect({name, text}, onnx::dialect()); });
  });
  define_checks(module);
  module.def("compile", compile);
  module.def("apply", apply_packs);
  module.def("find", find_matches);
  module.def("explain", explain_rule);
  module.def("show", show_model);
}

}  // namespace
}  // namespace graft::python

PYBIND11_MODULE(_native, module) { graft::python::define_module(module); }
