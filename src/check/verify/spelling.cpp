// Writes a graph as the clauses of a test, exactly: running that test builds the graph again.
#include <fmt/ranges.h>

#include <limits>
#include <map>

#include "check/sameness.hpp"
#include "check/verify/instance.hpp"
#include "interp/convert.hpp"
#include "interp/node_view.hpp"

namespace graft::check {
namespace {

constexpr std::size_t longest_inline = 60;

class TestSpeller {
 public:
  TestSpeller(const Pack& pack, Host& host) : context_(pack, host), graph_(context_.graph) {
    context_.begin(main_region);
  }

  Spelling spell(int opset) {
    Spelling spelling;
    for (const ValueId input : graph_[main_region].inputs) {
      constexpr std::string_view letters = "xyzuvw";
      const std::size_t count = spelling.input_names.size();
      texts_[input] = count < letters.size() ? std::string(1, letters[count]) : new_name("x");
      spelling.input_names.push_back(texts_[input]);
      givens_.push_back(texts_[input] + ": " + text(graph_.type(input), graph_.dims()));
    }
    for (const NodeId node : graph_.sorted_nodes(main_region)) add(node);
    std::vector<std::string> outputs;
    for (const ValueId output : graph_.outputs(main_region)) outputs.push_back(text_of(output));
    if (opset != 0) spelling.clauses = fmt::format("  opset  {}\n", opset);
    if (!givens_.empty())
      spelling.clauses += fmt::format("  given  {}\n", fmt::join(givens_, ", "));
    spelling.clauses += lets_ + fmt::format("  input  {}\n", fmt::join(outputs, ", "));
    return spelling;
  }

 private:
  std::string new_name(std::string_view stem) { return fmt::format("{}{}", stem, ++names_); }

  // What is used twice must be built once.
  std::string shared(ValueId value, std::string text, std::string_view stem) {
    if (graph_[value].use_count == 1 &&
        (text.size() <= longest_inline || graph_[value].output_count > 0))
      return text;
    std::string name = new_name(stem);
    lets_ += fmt::format("  let    {} = {}\n", name, text);
    return name;
  }

  const std::string& text_of(ValueId value) {
    std::string& text = texts_[value];
    if (text.empty()) text = shared(value, constant_text(*graph_.constant(value)), "c");
    return text;
  }

  std::string constant_text(const Tensor& tensor) {
    if (tensor.size() > 0 || tensor.rank() == 1)
      return fmt::format("tensor({}, {})", numbers_text(tensor), name(tensor.dtype()));
    std::string given = new_name("c");
    givens_.push_back(given + ": const " + type_text(tensor));
    return given;
  }

  static std::string numbers_text(const Tensor& tensor) {
    return elements_text(tensor, std::numeric_limits<std::int64_t>::max());
  }

  // Sizes and axes read best as plain lists.
  std::string input_text(const Invocation& call, std::size_t position) {
    const Value input = call.inputs[position];
    const Tensor* tensor = context_.known_tensor(input);
    const std::uint32_t parameter = call.op->parameter_at(position);
    const bool takes_indices =
        parameter != no_index &&
        (call.op->newest.placements[parameter].types >> static_cast<int>(DType::i16) & 1) == 0;
    if (tensor != nullptr && takes_indices && tensor->dtype() == DType::i64 &&
        tensor->rank() == 1 && tensor->size() > 0) {
      return numbers_text(*tensor);
    }
    return input.is_graph() ? text_of(input.id()) : plain_text(input);
  }

  std::string plain_text(Value value) {
    if (value.is_tensor()) return constant_text(value.as_tensor());
    if (!value.is_list()) return describe(context_, value);
    std::vector<std::string> items;
    for (const Value item : value.items()) items.push_back(plain_text(item));
    return fmt::format("[{}]", fmt::join(items, ", "));
  }

  void add(NodeId node) {
    const Invocation call = invocation_of(context_, node);
    std::vector<std::string> arguments;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) arguments.push_back(input_text(call, i));
    for (const NamedValue& attribute : call.attributes)
      arguments.push_back(fmt::format("{}={}", attribute.name, plain_text(attribute.value)));
    std::string text =
        fmt::format("{}({})", operator_name(graph_, node), fmt::join(arguments, ", "));
    if (call.result_count == 1) {
      texts_[graph_.result(node)] = shared(graph_.result(node), std::move(text), "t");
      return;
    }
    std::vector<std::string> names;
    for (std::uint32_t i = 0; i < call.result_count; ++i)
      names.push_back(texts_[graph_.result(node, i)] = new_name("t"));
    lets_ += fmt::format("  let    ({}) = {}\n", fmt::join(names, ", "), text);
  }

  Context context_;
  const Graph& graph_;
  std::map<ValueId, std::string> texts_;
  std::vector<std::string> givens_;
  std::string lets_;
  int names_ = 0;
};

}  // namespace

Spelling spell_test(const Pack& pack, Host& host, int opset) {
  return TestSpeller(pack, host).spell(opset);
}

}  // namespace graft::check
