// The commands that change the model or the rules.
#include <algorithm>

#include <fmt/format.h>

#include "base/report.hpp"
#include "base/text.hpp"
#include "driver/options.hpp"
#include "explain/lookup.hpp"
#include "explain/node_text.hpp"
#include "program/program.hpp"
#include "provenance/words.hpp"
#include "repl/session.hpp"
#include "rewrite/progress.hpp"

namespace graft::repl {
namespace {

std::size_t count_nodes(const Host& host) {
  std::size_t count = 0;
  for (std::uint32_t id = 0; id < host.graph().node_count(); ++id) {
    count += host.graph().is_operation(NodeId{id}) ? 1 : 0;
  }
  return count;
}

class Narrator final : public Observer {
 public:
  explicit Narrator(const Host& host) : host_(host) {}

  bool allow(const Rewrite& rewrite) override {
    rule = printable(rewrite.rule);
    place.clear();
    if (!rewrite.file.empty())
      place = fmt::format(" ({}:{})", printable(rewrite.file), rewrite.line);
    if (!rewrite.sources.empty()) place += " at " + node_title(host_, rewrite.sources.front());
    return true;
  }

  std::string rule, place;

 private:
  const Host& host_;
};

}  // namespace

void Session::open(std::string_view path) {
  if (!rulebook_.is_onnx())
    throw Error("with --dialect no model can be opened; type tests instead");
  bench_ = std::make_unique<Workbench>(path);
  print(fmt::format("opened {}: {}\n", printable(path),
                    counted(count_nodes(bench_->model()), "node")));
}

void Session::load(std::string_view name) {
  const Pack pack = rulebook_.load(name);
  if (bench_) bench_->cursor() = {};
  print(fmt::format("loaded {}: {}\n", printable(pack.name()),
                    counted(pack.rule_names().size(), "rule")));
}

void Session::reload(std::string_view /*nothing*/) {
  rulebook_.reload();
  if (bench_) bench_->cursor() = {};
  print(fmt::format("reloaded: {}\n", counted(rulebook_.rule_names().size(), "rule")));
}

std::vector<Pack> Session::select(std::string_view name, RunOptions& options) {
  options.cancel = &console_.interrupted;
  options.print = console_.print_rule_output;
  options.observers = {&bench().recorder()};
  std::vector<Pack> packs = rulebook_.packs();
  if (name.empty()) return packs;
  std::vector<std::string> names = rulebook_.rule_names();
  names.insert(names.end(), service_names.begin(), service_names.end());
  if (std::erase(names, name) > 0) {
    options.disabled = std::move(names);
    return packs;
  }
  std::erase_if(packs, [&](const Pack& pack) { return pack.name() != name; });
  if (!packs.empty()) return packs;
  throw Error(fmt::format("there is no rule '{}'{}", name, suggestion(name, names)));
}

void Session::apply(std::string_view name) {
  Job job;
  job.packs = select(name, job.options);
  const std::size_t before = count_nodes(bench().model());
  RunResult result;
  bench().change(name.empty() ? ":apply" : ":apply " + printable(name), [&] {
    result = job.rewrite(bench().model());
    if (result.stop == RunResult::Stop::cancelled)
      throw Error("interrupted; the model is as it was");
    bench().cursor() = {};
    return result.rewrites > 0;
  });
  console_.report(result.warnings);
  if (result.rewrites == 0) return print("nothing fires; :explain RULE tells why\n");
  std::stable_sort(result.firings.begin(), result.firings.end(),
                   [](const auto& a, const auto& b) { return a.count > b.count; });
  std::string text = fmt::format("{}; {} → {}\n", counted(result.rewrites, "rewrite"), before,
                                 counted(count_nodes(bench().model()), "node"));
  for (const RunResult::Firings& fired : result.firings) {
    text += fmt::format("{:7}  {}\n", fired.count, fired.rule);
  }
  print(text);
}

// Without a name it goes on in the stage of the last step, as an earlier stage might undo that.
void Session::step(std::string_view name) {
  RunOptions options;
  const std::vector<Pack> packs = select(name, options);
  Narrator narrator(bench().model());
  options.observers.push_back(&narrator);
  options.max_rewrites = 1;
  const auto fires_in = [&](Workbench::Cursor place) {
    options.first_stage = place.stage;
    options.stage_limit = place.stage + 1;
    const RunResult result = graft::apply(packs[place.pack], bench().model(), options);
    console_.report(result.warnings);
    check_cancel(&console_.interrupted);
    return result.rewrites > 0;
  };
  bool has_fired = false;
  bench().change(":step", [&] {
    Workbench::Cursor own;
    Workbench::Cursor& place = name.empty() ? bench().cursor() : own;
    for (; place.pack < packs.size(); ++place.pack, place.stage = 0) {
      for (; place.stage < packs[place.pack].program().stages.size(); ++place.stage) {
        if (fires_in(place)) return has_fired = true;
      }
    }
    place = {};
    return false;
  });
  if (!has_fired) return print("nothing fires\n");
  print(painted(Style::bold, narrator.rule, console_.has_colour) + narrator.place + '\n' +
        difference(rulebook_.dialect(), *bench().before_last_change(), bench().model(),
                   console_.has_colour));
}

void Session::diff(std::string_view extent) {
  if (!extent.empty() && extent != "all") throw Error(":diff takes 'all', or nothing");
  onnx::Model* before = extent.empty() ? bench().before_last_change() : &bench().as_opened();
  const std::string text = before != nullptr ? difference(rulebook_.dialect(), *before,
                                                          bench().model(), console_.has_colour)
                                             : "";
  print(text.empty() ? "no change\n" : text);
}

void Session::undo(std::string_view /*nothing*/) {
  const std::string label = bench().undo();
  print(fmt::format("undid {}; {}\n", label, counted(count_nodes(bench().model()), "node")));
}

void Session::save(std::string_view path) {
  console_.without_interrupts([&] { bench().model().save(path); });
  print(fmt::format("saved {}: {}\n", printable(path),
                    counted(count_nodes(bench().model()), "node")));
}

}  // namespace graft::repl
