#include "rewrite/progress.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace graft {
namespace {

// The innermost frame of a Python stack trace, or else its last line.
std::string_view innermost_frame(std::string_view trace) {
  const std::size_t frame = trace.rfind("File \"");
  if (frame != std::string_view::npos) return trace.substr(frame, trace.find('\n', frame) - frame);
  while (trace.ends_with('\n')) trace.remove_suffix(1);
  return trace.substr(trace.rfind('\n') + 1);
}

}  // namespace

Progress::Progress(const Context& context)
    : context_(context),
      counts_(context.program.rules.size() + service_names.size()),
      first_new_node_(context.graph.node_count()) {}

std::uint32_t Progress::cause_of(Service service) const {
  return static_cast<std::uint32_t>(context_.program.rules.size()) +
         static_cast<std::uint32_t>(service);
}

std::string_view Progress::name_of(std::uint32_t cause) const {
  const Program& program = context_.program;
  return cause < program.rules.size() ? program[program.rules[cause].name]
                                      : service_names[cause - program.rules.size()];
}

void Progress::start_stage() {
  const std::uint64_t size = context_.graph.value_count();
  stage_start_ = rewrites_;
  stage_rewrite_limit_ = limits::rewrites + limits::rewrites_per_node * size;
  stage_nodes_ = context_.graph.node_count();
  stage_node_limit_ = limits::created_nodes + limits::created_nodes_per_node * size;
}

Progress::Birth Progress::birth_of(NodeId node) const {
  const std::size_t slot = index_of(node) - first_new_node_;
  return index_of(node) >= first_new_node_ && slot < births_.size() ? births_[slot] : Birth{};
}

void Progress::record(std::uint32_t cause, NodeId root, std::span<const NodeId> created) {
  ++counts_[cause];
  recent_[rewrites_++ % recent_.size()] = cause;
  const std::uint32_t generation = birth_of(root).generation + 1;
  std::uint64_t work = 0;
  if (generation > limits::free_generations) {
    work = birth_of(root).work + context_.work();
    for (const NodeId node : created) work += context_.graph[node].operand_count;
  }
  if (!created.empty()) births_.resize(context_.graph.node_count() - first_new_node_);
  for (const NodeId node : created)
    births_[index_of(node) - first_new_node_] = {cause, generation, work};
  if (work > limits::generation_steps) {
    fail(fmt::format("rewrites that follow from one another may take at most {} steps",
                     limits::generation_steps),
         root);
  }
  if (generation > limits::rewrite_generations) {
    fail(
        fmt::format("at most {} rewrites may follow from one another", limits::rewrite_generations),
        root);
  }
  if (rewrites_ - stage_start_ > stage_rewrite_limit_) {
    fail(fmt::format("a stage may make at most {} rewrites in a graph of this size",
                     stage_rewrite_limit_),
         root);
  }
  if (context_.graph.node_count() - stage_nodes_ > stage_node_limit_) {
    fail(fmt::format("a stage may build at most {} nodes in a graph of this size",
                     stage_node_limit_),
         root);
  }
}

void Progress::fail(std::string_view limit, NodeId root) const {
  const Program& program = context_.program;
  std::vector<std::uint32_t> causes(
      recent_.begin(), recent_.begin() + std::min<std::uint64_t>(rewrites_, recent_.size()));
  std::sort(causes.begin(), causes.end());
  causes.erase(std::unique(causes.begin(), causes.end()), causes.end());
  std::string names;
  Diagnostic diagnostic;
  for (const std::uint32_t& cause : causes) {
    names += fmt::format("{}'{}'",
                         names.empty()              ? ""
                         : &cause == &causes.back() ? " and "
                                                    : ", ",
                         name_of(cause));
    if (cause >= program.rules.size()) continue;
    Location location = program.locate(program.rules[cause].range);
    if (diagnostic.location.line == 0) {
      diagnostic.location = std::move(location);
    } else {
      diagnostic.notes.push_back(
          {fmt::format("'{}' keeps firing too", name_of(cause)), std::move(location)});
    }
  }
  diagnostic.message =
      causes.size() == 1
          ? fmt::format("the rule {} never finishes: it keeps matching what it builds", names)
          : fmt::format("the rules {} never finish: they undo or feed each other", names);
  const std::string place =
      root == NodeId::none
          ? ""
          : fmt::format(", and the last was at `{}`", printable(context_.host.node_name(root)));
  diagnostic.notes.push_back({std::string(limit) + place, {}});
  throw Error(std::move(diagnostic));
}

std::vector<RunResult::Firings> Progress::firings() const {
  std::vector<RunResult::Firings> fired;
  for (std::uint32_t cause = 0; cause < counts_.size(); ++cause) {
    if (counts_[cause] > 0) fired.push_back({std::string(name_of(cause)), counts_[cause]});
  }
  return fired;
}

Note Progress::whereabouts(const Rule& rule, NodeId node) const {
  const Graph& graph = context_.graph;
  std::string message = fmt::format(
      "'{}' was matching the {} node `{}`", context_.program[rule.name],
      printable(graph.op_name(graph[node].op).name), printable(context_.host.node_name(node)));
  const std::uint32_t maker = birth_of(node).cause;
  message += maker == no_index ? " of the input" : fmt::format(", which '{}' made", name_of(maker));
  for (const Host::Annotation& entry : context_.host.metadata(node)) {
    if (entry.key.ends_with("stack_trace"))
      message += ", from " + printable(innermost_frame(entry.value));
  }
  return {std::move(message), context_.program.locate(rule.range)};
}

}  // namespace graft
