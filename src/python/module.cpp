// graft._native. The package around it gives these functions their public form.
#include <pybind11/stl.h>

#include <graft/graft.hpp>

#include "base/text.hpp"
#include "driver/options.hpp"
#include "driver/show.hpp"
#include "explain/lookup.hpp"
#include "python/call.hpp"
#include "python/externs.hpp"
#include "python/keywords.hpp"

namespace graft::python {
namespace {

using Record = Provenance::Record;
using Names = std::vector<std::string>;

/// With what a pattern needs to see its definitions.
struct CompiledPack {
  Pack pack;
  SourceFile source;  // without a text if it was loaded by name
  bool is_text;
  PackOptions options;
};

/// What `graft._host.Rules` holds.
struct Rules {
  explicit Rules(py::handle given) {
    arguments.folders = given.attr("search_path").cast<Names>();
    arguments.definitions = given.attr("definitions").cast<Names>();
    for (const auto item : given.attr("externs").cast<py::dict>()) {
      externs[item.first.cast<std::string>()] =
          extern_function(py::reinterpret_borrow<py::object>(item.second));
    }
    for (const py::handle item : given.attr("packs")) {
      const bool is_compiled = py::isinstance<CompiledPack>(item);
      compiled.push_back(is_compiled ? &item.cast<const CompiledPack&>() : nullptr);
      if (!is_compiled) arguments.names.push_back(item.cast<std::string>());
    }
  }

  PackOptions options() const {
    PackOptions made = arguments.options();
    made.externs = externs;
    return made;
  }

  /// Gives the job its packs and its target.
  void load_into(onnx::Job& job, std::vector<Diagnostic>& warnings) const {
    job.load_target(options());
    PackSelection selection = arguments;
    selection.companions = job.legalizers;
    const std::vector<Pack> named = selection.load(onnx::dialect(), options(), warnings);
    if (named.size() < arguments.names.size()) throw Error(std::move(warnings));
    auto next = named.begin();
    for (const CompiledPack* own : compiled)
      job.packs.push_back(own != nullptr ? own->pack : *next++);
    // A check of values takes the operators' declarations from a pack.
    if (job.packs.empty()) job.packs = {Pack::compile(onnx::dialect(), {"no rules", ""})};
  }

  Query query(std::string_view pattern) const {
    PackSelection all = arguments;
    PackOptions merged = options();
    std::vector<SourceFile> texts;
    for (const CompiledPack* own : compiled) {
      if (own == nullptr) continue;
      own->is_text ? texts.push_back(own->source) : all.names.push_back(own->source.name);
      const PackOptions& more = own->options;
      merged.params.insert(more.params.begin(), more.params.end());
      merged.externs.insert(more.externs.begin(), more.externs.end());
      merged.search_path.insert(merged.search_path.end(), more.search_path.begin(),
                                more.search_path.end());
    }
    return all.query(onnx::dialect(), pattern, std::move(merged), texts);
  }

  PackSelection arguments;
  std::map<std::string, ExternFunction, std::less<>> externs;
  std::vector<const CompiledPack*> compiled;  // null for each that is named
};

/// What `graft._host.Source` holds: a path, or a serialized model.
class ModelSource {
 public:
  explicit ModelSource(py::handle given) : path(given.attr("path").cast<std::string>()) {
    if (py::object data = given.attr("data"); !data.is_none()) {
      bytes_ = py::reinterpret_borrow<py::bytes>(data);
      owner_ = share(std::move(data));
    }
  }
  onnx::Model load() const {
    return owner_ ? onnx::Model::parse(bytes_, owner_) : onnx::Model::load(path);
  }

  const std::string path;

 private:
  std::string_view bytes_;
  std::shared_ptr<py::object> owner_;
};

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
    const Pack pack = text ? Pack::compile(onnx::dialect(), source, options)
                           : Pack::load(onnx::dialect(), name, options);
    require_params(options, {&pack, 1});
    return CompiledPack{pack, source, text.has_value(), options};
  });
}

py::tuple apply_packs(py::handle model_source, py::handle given, const py::dict& keywords,
                      bool keeps_provenance, const py::list& feeds, const py::object& runtime) {
  Call call;
  const ModelSource source(model_source);
  const Rules rules(given);
  onnx::Job job;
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
  std::string serialized;
  const RunResult result = call.run([&] {
    job.check_outputs(source.path);
    rules.load_into(job, warnings);
    job.end_phase("compile");
    onnx::Model model = source.load();
    call.host = &model;
    RunResult total = job.run(model);
    check_cancel(call.cancel());
    serialized = job.save(model);
    if (keeps_provenance) provenance = job.recorder()->provenance();
    return total;
  });
  py::dict firings;
  for (const RunResult::Firings& fired : result.firings) firings[to_str(fired.rule)] = fired.count;
  return py::make_tuple(job.output ? py::object(py::none()) : py::bytes(serialized), firings,
                        result.stop == RunResult::Stop::nothing_fires, json_or_nothing(warnings),
                        provenance, job.wants_statistics ? to_json(job.statistics()) : "");
}

std::string find_matches(const std::string& pattern, py::handle model_source, py::handle given,
                         std::optional<std::size_t> limit, bool wants_dot) {
  Call call;
  const ModelSource source(model_source);
  const Rules rules(given);
  return call.run([&] {
    const Query query = rules.query(pattern);
    onnx::Model model = source.load();
    call.host = &model;
    const Matches matches =
        find(query, model, {limit.value_or(FindOptions().limit), call.cancel()});
    return wants_dot ? to_dot(matches, model) : to_json(matches, model);
  });
}

std::pair<std::string, std::string> explain_rule(const std::string& rule, py::handle model_source,
                                                 py::handle given, const py::dict& keywords,
                                                 const std::optional<std::string>& at,
                                                 std::size_t limit) {
  Call call;
  const ModelSource source(model_source);
  const Rules rules(given);
  onnx::Job job;
  set_keywords(job.option_table(Job::Purpose::explain), keywords);
  job.options.cancel = call.cancel();
  return call.run([&] {
    std::vector<Diagnostic> warnings;
    rules.load_into(job, warnings);
    onnx::Model model = source.load();
    call.host = &model;
    const Explanation explanation = job.explain(rule, model, {.at = at, .limit = limit});
    return std::pair(to_json(explanation), render(explanation));
  });
}

std::string show_model(py::handle model_source, const py::dict& keywords) {
  Call call;
  const ModelSource source(model_source);
  View view;
  set_keywords(view.option_table(), keywords);
  return call.run([&] {
    onnx::Model model = source.load();
    return show(onnx::dialect(), model, view);
  });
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
      .def_property_readonly("rule_names",
                             [](const CompiledPack& own) { return own.pack.rule_names(); })
      .def_property_readonly(
          "warnings", [](const CompiledPack& own) { return json_or_nothing(own.pack.warnings()); });
  define_arguments(module);
  define_record(module);
  define_provenance(module);
  module.def("compile", compile);
  module.def("apply", apply_packs);
  module.def("find", find_matches);
  module.def("explain", explain_rule);
  module.def("show", show_model);
}

}  // namespace
}  // namespace graft::python

PYBIND11_MODULE(_native, module) { graft::python::define_module(module); }
