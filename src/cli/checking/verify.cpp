#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/activity.hpp"
#include "cli/checking/dialect.hpp"
#include "cli/command.hpp"
#include "cli/packs.hpp"
#include "cli/terminal.hpp"

namespace graft::cli {
namespace {

class Verify final : public Command {
 public:
  Parameters parameters() override {
    Parameters parameters{
        {"--rule", &rules_, "Verify only this rule, which may be an included one", "NAME"},
        {"--seed", &seed_, "Search among other graphs (default: 0)", "N"},
        {"--effort", &effort_, "Search this many times as long", "N"},
        {"--json", &json_, "Print the verdicts as a JSON list"},
    };
    pack_arguments_.add_positional(parameters, "A .rule file, a folder of them or a dotted name");
    dialect_.add_option(parameters);
    return parameters;
  }

  Exit run() override {
    const std::vector<Pack> packs = load_for_checking(pack_arguments_, dialect_.load());
    std::vector<std::string> known;
    std::vector<std::pair<const Pack*, std::string>> chosen;
    for (const Pack& pack : packs) {
      for (const std::string& rule : rules_.empty() ? own_rules(pack) : pack.rule_names()) {
        known.push_back(rule);
        if (rules_.empty() || std::count(rules_.begin(), rules_.end(), rule) > 0)
          chosen.emplace_back(&pack, rule);
      }
    }
    for (const std::string& rule : rules_) require_known("--rule", "rule", rule, known);

    std::vector<Verdict> verdicts;
    for (const auto& [pack, rule] : chosen) {
      verdicts.push_back(
          verify_one(*pack, rule, fmt::format("{}/{}", verdicts.size() + 1, chosen.size())));
      if (!json_) print_result(render(verdicts.back(), wants_colour(stdout)));
      std::fflush(stdout);
    }
    const auto count = [&](Verdict::Kind kind) {
      return std::count_if(verdicts.begin(), verdicts.end(),
                           [&](const Verdict& verdict) { return verdict.kind == kind; });
    };
    using enum Verdict::Kind;
    print_result(json_ ? to_json(verdicts) + '\n'
                       : fmt::format("{} hold, {} wrong, {} unreached\n", count(holds),
                                     count(wrong), count(unreached)));
    return count(wrong) == 0 ? Exit::done : Exit::fault;
  }

 private:
  Verdict verify_one(const Pack& pack, const std::string& rule, const std::string& place) const {
    VerifyOptions options{seed_.value_or(0), static_cast<double>(effort_.value_or(1))};
    Activity activity(fmt::format("verifying {} ({})", rule, place), "instances");
    options.progress = [&, seen = std::uint64_t{0}](std::uint64_t instances) mutable {
      activity.advance(instances - std::exchange(seen, instances));
    };
    return activity.run([&] { return verify(pack, rule, dialect_.hosts(), options); });
  }

  PackArguments pack_arguments_;
  DialectArgument dialect_;
  std::vector<std::string> rules_;
  std::optional<std::uint64_t> seed_, effort_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> verify_command() { return std::make_unique<Verify>(); }

}  // namespace graft::cli
