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
  const Graph& graph = context_.graph;
  stage_ = {rewrites_, graph.node_count(), graph.value_count(), graph.value_count()};
  family_work_.clear();
}

Progress::Birth Progress::birth_of(NodeId node) const {
  const std::size_t slot = index_of(node) - first_new_node_;
  return index_of(node) >= first_new_node_ && slot < births_.size() ? births_[slot] : Birth{};
}

bool Progress::was_built_in_stage(NodeId node) const {
  return node != NodeId::none && index_of(node) >= stage_.first_node;
}

// The place of a rewrite in the row of those that each built the next one's root.
Progress::Birth Progress::follow(std::uint32_t cause, NodeId root,
                                 std::span<const NodeId> created) {
  if (!was_built_in_stage(root)) return {cause, 1};
  const Birth parent = birth_of(root);
  const bool is_early = parent.generation < limits::early_generations;
  std::uint64_t work =
      context_.earlier_work + context_.work(is_early ? context_.weight_allowance() : 0);
  for (const NodeId node : created) work += context_.graph[node].operand_count;
  if (!is_early) stage_.late_work += work;
  // What is inlined is the model's own, and may be large.
  const bool is_first = parent.family == no_index || parent.cause == cause_of(Service::inlining);
  if (is_first) family_work_.push_back(0);
  const auto family =
      is_first ? static_cast<std::uint32_t>(family_work_.size() - 1) : parent.family;
  family_work_[family] += work;
  return {cause, parent.generation + 1, family};
}

void Progress::count_constants() {
  const Graph& graph = context_.graph;
  std::size_t bytes = 0;
  for (; stage_.counted_values < graph.value_count(); ++stage_.counted_values) {
    const ValueId value{stage_.counted_values};
    if (graph[value].producer != NodeId::none) continue;
    if (const Tensor* tensor = graph.constant(value)) bytes += tensor->byte_size();
  }
  // The rest was there before, in an attribute or a body.
  bytes = std::min(bytes, context_.scratch_bytes());
  const std::size_t free = limits::small_result_bytes + context_.weight_allowance();
  stage_.constant_bytes += bytes - std::min(bytes, free);
}

void Progress::record(std::uint32_t cause, NodeId root, std::span<const NodeId> created) {
  ++counts_[cause];
  recent_[rewrites_++ % recent_.size()] = cause;
  const Birth birth = follow(cause, root, created);
  if (!created.empty()) births_.resize(context_.graph.node_count() - first_new_node_);
  for (const NodeId node : created) births_[index_of(node) - first_new_node_] = birth;
  count_constants();
  if (cause == cause_of(Service::inlining)) stage_.inlined_nodes += created.size();

  const auto check = [&](std::uint64_t count, std::uint64_t limit, std::string_view words) {
    if (count > limit) fail(fmt::format(fmt::runtime(words), limit), root);
  };
  const std::uint64_t size = stage_.first_value;
  // Inlining has a limit of its own. Each node that it adds may be a call, and may be rewritten.
  const std::uint64_t inlined = std::min<std::uint64_t>(
      stage_.inlined_nodes, limits::inlined_nodes + limits::inlined_nodes_per_node * size);
  check(birth.family == no_index ? 0 : family_work_[birth.family], limits::generation_steps,
        "rewrites that follow from one another may take at most {} steps");
  check(birth.generation, limits::rewrite_generations,
        "at most {} rewrites may follow from one another");
  check(stage_.late_work, limits::generation_steps + limits::late_steps_per_node * size,
        "all long rows of rewrites may take at most {} steps in a graph of this size");
  check(rewrites_ - stage_.first_rewrite,
        limits::rewrites + limits::rewrites_per_node * size + 2 * inlined,
        "a stage may make at most {} rewrites in a graph of this size");
  check(context_.graph.value_count() - size,
        limits::created_values + limits::created_values_per_node * size,
        "a stage may build at most {} values in a graph of this size");
  if (stage_.constant_bytes > limits::created_constant_bytes) {
    fail(fmt::format("a stage may add at most {} MiB of constants that do not come from weights",
                     limits::created_constant_bytes >> 20),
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
  const bool is_one = causes.size() == 1;
  if (!was_built_in_stage(root)) {
    diagnostic.message = fmt::format(
        fmt::runtime(is_one ? "the rule {} builds too much" : "the rules {} build too much"),
        names);
  } else if (is_one) {
    diagnostic.message =
        fmt::format("the rule {} never finishes: it keeps matching what it builds", names);
  } else {
    diagnostic.message =
        fmt::format("the rules {} never finish: they undo or feed each other", names);
  }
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
