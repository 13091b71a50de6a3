#include "python/checks.hpp"

#include <pybind11/stl.h>

#include <graft/check.hpp>
#include <graft/host_kit.hpp>
#include <graft/onnx.hpp>

#include "python/foreign_host.hpp"
#include "python/rules.hpp"

namespace graft::python {
namespace {

HostFactory hosts_for(const Rules& rules) {
  return [&rules](int opset) {
    std::unique_ptr<Host> host;
    if (rules.python_dialect.is_none()) {
      host = std::make_unique<onnx::Model>(
          onnx::Model::empty(opset == 0 ? onnx::newest_opset : opset));
    } else {
      const py::gil_scoped_acquire held;
      host = std::make_unique<ForeignHost>(rules.python_dialect, py::none());
      if (opset != 0) host->graph().set_opset(RegionId{0}, "", opset);
    }
    return host;
  };
}

std::vector<Pack> load(const Rules& rules) {
  std::vector<Diagnostic> warnings;
  return rules.load(warnings);
}

auto run_tests(py::handle given) {
  Call call;
  Rules rules(given);
  rules.allows_missing_externs = true;
  return call.run([&] {
    std::vector<std::tuple<std::string, bool, std::string>> outcomes;
    for (const Pack& pack : load(rules)) {
      for (std::size_t i = 0; i < test_count(pack); ++i) {
        const TestOutcome outcome = run_test(pack, i, hosts_for(rules));
        outcomes.emplace_back(outcome.name, outcome.passed, to_json(outcome.diagnostics));
      }
    }
    return outcomes;
  });
}

auto verify_rules(py::handle given, std::uint64_t seed) {
  constexpr const char* words[] = {"holds", "wrong", "unreached"};
  Call call;
  const Rules rules(given);
  return call.run([&] {
    std::vector<std::tuple<std::string, const char*, std::uint64_t, std::string, std::string>>
        verdicts;
    for (const Pack& pack : load(rules)) {
      for (const std::string& rule : own_rules(pack)) {
        const Verdict found =
            verify(pack, rule, hosts_for(rules), {.seed = seed, .cancel = call.cancel()});
        verdicts.emplace_back(rule, words[static_cast<int>(found.kind)], found.instances,
                              found.counterexample, render(found));
      }
    }
    return verdicts;
  });
}

std::vector<std::string> check_python_host(const py::object& make, py::handle given) {
  Call call;
  const Rules rules(given);
  const HostSample sample{.open =
                              [&] {
                                const py::gil_scoped_acquire held;
                                return std::make_unique<ForeignHost>(rules.python_dialect, make());
                              },
                          .reopen =
                              [&](Host& edited) {
                                const py::gil_scoped_acquire held;
                                auto& host = static_cast<ForeignHost&>(edited);
                                host.write_back();
                                return std::make_unique<ForeignHost>(rules.python_dialect,
                                                                     host.python_host());
                              }};
  return call.run([&] { return check_host(sample, load(rules).at(0)); });
}

}  // namespace

void define_checks(py::module_& module) {
  module.def("test", run_tests);
  module.def("verify", verify_rules);
  module.def("check_host", check_python_host);
}

}  // namespace graft::python
