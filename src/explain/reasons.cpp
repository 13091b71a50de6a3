#include "explain/reasons.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "explain/lookup.hpp"
#include "interp/compare.hpp"
#include "interp/convert.hpp"
#include "interp/node_view.hpp"
#include "match/constants.hpp"
#include "match/nodes.hpp"
#include "provenance/words.hpp"

namespace graft {
namespace {

std::string constant_hint(Context& context, Value value) {
  const NodeId node = producer_of(context, value);
  if (node == NodeId::none || context.known_tensor(value) != nullptr) return {};
  const auto operands = context.graph.operands(node);
  const bool is_foldable =
      !operands.empty() && std::all_of(operands.begin(), operands.end(), [&](ValueId operand) {
        return operand == ValueId::none || context.graph.constant(operand) != nullptr;
      });
  return is_foldable ? ", whose inputs are constants: fold constants first" : "";
}

class Diagnosis {
 public:
  Diagnosis(Context& context, const Match& match, std::uint32_t at)
      : context_(context),
        program_(context.program),
        graph_(context.graph),
        match_(match),
        at_(at),
        in_(program_.code[at]),
        subject_(in_.b != no_index ? match.registers[in_.b] : Value()) {}

  Cause cause() {
    switch (in_.opcode) {
      case Opcode::root:
        return {thing(context_, subject_) + " is another root already, or lies in another graph"};
      case Opcode::node:
      case Opcode::any_node:
        return wrong_node();
      case Opcode::dispatch:
        return wrong_operator(context_, subject_, program_.cases.subspan(in_.c, in_.d));
      case Opcode::parameter:
      case Opcode::input:
      case Opcode::named:
        return absent_parameter();
      case Opcode::commute:
        return {fmt::format("expected two inputs on {}", node_name(subject_))};
      case Opcode::close:
        return unnamed_argument();
      case Opcode::climb:
        return no_further_root();
      case Opcode::literal:
        return wrong_literal();
      case Opcode::scalar:
      case Opcode::splat:
        return no_number(in_.opcode == Opcode::scalar ? "a constant number"
                                                      : "a constant whose elements are all equal");
      case Opcode::same:
        return not_the_same();
      case Opcode::is_none:
        return {fmt::format("expected nothing{}, found {}", place(), thing(context_, subject_)),
                Nearness::same_kind};
      case Opcode::is_constant:
        return not_constant("a constant");
      case Opcode::dtype_in:
      case Opcode::dtype_of:
      case Opcode::shape_of:
        return wrong_type();
      case Opcode::as_list:
        return no_list();
      case Opcode::length:
        return wrong_length();
      case Opcode::split:
        return {fmt::format("no way of dividing the list{} fits", place())};
      case Opcode::refute:
        return refuted();
      case Opcode::decided:
        return {fmt::format("{} is undecided, since a type, a shape or a meaning is unknown",
                            written()),
                Nearness::close};
      case Opcode::check:
        return failed_condition(context_, match_, in_);
      case Opcode::evaluate:
        return unknown_fact(context_, match_, {&in_.c, 1});
      case Opcode::execute:
        return unknown_fact(context_, match_, {&program_.statements[in_.c].value, 1});
      default:
        return {fmt::format("what {} stands for{} is unknown", written(), place()),
                Nearness::same_kind};
    }
  }

 private:
  std::string written() const {
    return ticked(source_text(program_, program_.code_sources[at_].range));
  }
  std::string node_name(Value node) const {
    return ticked(context_.host.node_name(node.as_node()));
  }
  NodeId user() const {
    return in_.d == no_index ? NodeId::none : match_.registers[in_.d].as_node();
  }

  std::string parameter_name(const Instruction& load) const {
    if (load.opcode == Opcode::input) return fmt::format("input {}", load.c);
    if (load.opcode == Opcode::named) return ticked(program_[program_.names[load.c]]);
    const Operator& op = context_.operators.of(match_.registers[load.b].as_node());
    return ticked(program_[op.parameters[load.c].name]);
  }

  // "item 1 of `perm` of `t`"; empty if the register holds nothing that has such a name.
  std::string origin() {
    std::string words;
    for (std::uint32_t at = program_.code_sources[at_].loaded_by; at != no_index;
         at = program_.code_sources[at].loaded_by) {
      const Instruction& load = program_.code[at];
      if (load.b == no_index) return {};
      const Value from = match_.registers[load.b];
      switch (load.opcode) {
        case Opcode::parameter:
        case Opcode::input:
        case Opcode::named:
          return words + parameter_name(load) + " of " + node_name(from);
        case Opcode::commute:
          return words + "an input of " + node_name(from);
        case Opcode::inputs:
          return words + "the inputs of " + node_name(from);
        case Opcode::results:
          return words + "the outputs of " + node_name(from);
        case Opcode::operator_of:
          return "the operator of " + node_name(from);
        case Opcode::shape_of:
          return words + "the shape of " + value_words(context_, from);
        case Opcode::dtype_of:
          return "the element type of " + thing(context_, from);
        case Opcode::item:
          words += (load.flags & flag::from_back) != 0 ? fmt::format("item -{} of ", load.c + 1)
                                                       : fmt::format("item {} of ", load.c);
          break;
        case Opcode::each:
          words += "an item of ";
          break;
        case Opcode::sibling:
        case Opcode::climb:
          return {};
        default:
          break;
      }
    }
    return {};
  }
  // An operand is plain from the underline, so only other places are spelled out.
  std::string place() {
    if (in_.b == no_index) return {};
    const std::string words = origin();
    return words.empty() || words.starts_with("an input") ? "" : " for " + words;
  }

  std::string older_meaning(NodeId node) const {
    const OpName op = graph_.op_name(graph_[node].op);
    const int opset = context_.operators.opset(graph_[node].region, op.domain).value_or(0);
    const Form form = form_of(context_, node);
    if (!form) {
      return fmt::format("{} is not an operator that graft knows in opset {}",
                         node_title(context_.host, node), opset);
    }
    return fmt::format(
        "rules are written for the newest meaning of {}, and in opset {} {} provably has that "
        "meaning only where {}",
        printable(op.name), opset, ticked(context_.host.node_name(node)),
        ticked(source_text(program_, program_.expressions[form->agrees].range)));
  }

  Cause refuted() {
    const Expr& subject = program_.expressions[in_.c];
    const std::string found =
        subject.kind == ExprKind::slot ? thing(context_, match_.registers[subject.a]) : "the value";
    const std::string message = fmt::format("{} is false, since {} matches", written(), found);
    return {in_.d == no_index
                ? message
                : fmt::format("{} ({})", printable(program_[program_.names[in_.d]]), message),
            Nearness::same_kind};
  }

  Cause wrong_node() {
    const NodeId node = producer_of(context_, subject_);
    if (in_.opcode == Opcode::node) {
      const DispatchCase wanted{in_.c};
      if (node == NodeId::none || context_.operators.of(node).index != in_.c) {
        return wrong_operator(context_, subject_, {&wanted, 1});
      }
    } else if (node == NodeId::none || !matches_name(context_, node, in_.c)) {
      return {.message = fmt::format("expected {}, found {}",
                                     in_.c == no_index ? "an operator other than Constant"
                                                       : "an operator with this name",
                                     thing(context_, subject_)),
              .node = node};
    }
    const std::string title = node_title(context_.host, node);
    Cause cause{.nearness = Nearness::close, .node = node};
    if (graph_[node].is_phi) {
      cause.message = title + " is a phi, which matches only as the first root";
    } else if (const std::uint32_t position =
                   subject_.is_graph() ? graph_.result_position(subject_.id()) : 0;
               position != in_.d) {
      cause.message =
          fmt::format("expected output {} of {}, found its output {}", in_.d, title, position);
    } else if (graph_[node].region != context_.home && (in_.flags & flag::shared) == 0) {
      cause.message = title + " lies outside the root's subgraph: `shared` would allow that";
    } else {
      cause.message = older_meaning(node);
    }
    return cause;
  }

  Cause absent_parameter() const {
    const bool is_unknown = match_.registers[in_.a].is_unknown();
    return {is_unknown ? fmt::format("{} of {} depends on a type or shape that is unknown",
                                     parameter_name(in_), node_name(subject_))
                       : fmt::format("{} has no {}: with `?` it may be absent", node_name(subject_),
                                     parameter_name(in_)),
            Nearness::same_kind};
  }

  Cause unnamed_argument() {
    const std::optional<Unnamed> extra =
        find_unnamed(context_, subject_, program_.named_arguments[in_.c]);
    if (!extra || extra->kind == Unnamed::Kind::meaning) {
      return {older_meaning(subject_.as_node()), Nearness::close};
    }
    const bool is_input = extra->kind == Unnamed::Kind::input;
    const std::string name =
        extra->name.empty() ? fmt::format("input {}", extra->position) : ticked(extra->name);
    const Tensor* known = context_.known_tensor(extra->found);
    const bool is_large = known ? known->size() > 4 : extra->found.is_graph();
    const std::string found =
        fmt::format("{} is {} on {}", name,
                    is_large ? thing(context_, extra->found) : value_words(context_, extra->found),
                    node_name(subject_));
    if (extra->usual.is_none()) {
      return {fmt::format("{}, and the pattern leaves it out: {} would allow it", found,
                          extra->name.empty() ? "`*_`"
                          : is_input          ? ticked(std::string(extra->name) + "=_?")
                                     : ticked(std::string(extra->name) + "=_?") + " or `**_`"),
              Nearness::close};
    }
    return {fmt::format("{}, and the pattern leaves it at its default{}", found,
                        extra->usual.is_unknown() ? ", which depends on a shape that is unknown"
                                                  : " " + value_words(context_, extra->usual)),
            Nearness::close};
  }

  Cause no_further_root() const {
    if (!subject_.is_graph()) {
      return {"this root is found through the users of " + value_words(context_, subject_) +
              ", which is no value of the graph"};
    }
    return {fmt::format("no other node that follows from {} can be this root",
                        ticked(context_.host.value_name(subject_.id())))};
  }

  Cause not_constant(std::string_view wanted) {
    const std::string hint = constant_hint(context_, subject_);
    return {
        .message = fmt::format("expected {}, found {}{}", wanted, thing(context_, subject_), hint),
        .nearness = hint.empty() ? Nearness::far : Nearness::close,
        .node = producer_of(context_, subject_)};
  }

  Cause no_number(const std::string& wanted) {
    if (context_.is_staged(subject_)) return not_constant(wanted);
    const Tensor* tensor = context_.known_tensor(subject_);
    const bool is_splat = in_.opcode == Opcode::splat;
    const bool is_even = splat_of(context_, subject_, NodeId::none).is_number();
    const std::string found =
        fmt::format("expected {}{}, found {}", wanted, place(), value_words(context_, subject_));
    if (tensor == nullptr || !is_even) return {found, Nearness::far, {}, true};
    if (!is_splat && tensor->size() > 1) {
      return {found + ", which has several equal elements: `splat(…)` matches such a constant",
              Nearness::close,
              {},
              true};
    }
    const Form form = user() != NodeId::none ? form_of(context_, user()) : Form();
    return {found + (!form || !form->broadcasting ? ", whose rank is not 0"
                     : is_splat ? ", which may enlarge the result when it is broadcast"
                                : ", which may raise the rank of the result when it is broadcast"),
            Nearness::close,
            {},
            true};
  }

  Cause wrong_literal() {
    const Literal& literal = program_.literals[in_.c];
    const Value wanted = literal_value(program_, literal);
    const std::string as_written = source_text(program_, program_.code_sources[at_].range);
    const std::string expected =
        literal.approximate ? printable(as_written) : describe(context_, wanted);
    const bool is_tensor = subject_.is_tensor();
    const Value number = wanted.is_number() ? scalar_of(context_, subject_, user()) : Value();
    if (wanted.is_number() && is_tensor && !number.is_number()) {
      return no_number("the constant " + expected);
    }
    const std::string where = is_tensor && subject_.is_graph() ? "" : place();
    Cause cause{fmt::format("expected {}{}, found {}", expected, where,
                            value_words(context_, number.is_number() ? number : subject_)),
                Nearness::same_kind};
    if (subject_.is(Value::Kind::dim)) cause.message += ", which is not a fixed size";
    if (number.is(Value::Kind::real)) add_tolerance(literal, number, cause);
    if ((in_.flags & flag::axis) != 0 && user() != NodeId::none && number.is_whole() &&
        (number.as_integer() < 0) != (wanted.as_real() < 0) && !axis_rank(context_, user())) {
      cause.message += ": they may be the same axis, but the rank is unknown";
      cause.nearness = Nearness::close;
    }
    return cause;
  }

  void add_tolerance(const Literal& literal, Value number, Cause& cause) const {
    constexpr double tilde = 1e-5, loosest = 0.01;
    Literal near = literal;
    near.approximate = near.widen_to_ulp = true;
    near.relative = tilde;
    const double wanted = literal_value(program_, literal).as_real();
    const double error = std::abs((number.as_real() - wanted) / wanted);
    if (matches_number(number, near)) {
      cause.message += ": `~` would match";
      cause.nearness = Nearness::all_but_rounding;
    } else if (error <= loosest) {
      cause.message += fmt::format(": `approx({}, rel=1e{})` would match", wanted,
                                   static_cast<int>(std::ceil(std::log10(error))));
      cause.nearness = Nearness::close;
    }
  }

  Cause not_the_same() {
    const Value bound = match_.registers[in_.a];
    if (context_.is_staged(bound) || context_.is_staged(subject_)) {
      const NodeId one = producer_of(context_, bound), other = producer_of(context_, subject_);
      const auto same_operands = [&] {
        const auto a = graph_.operands(one), b = graph_.operands(other);
        return std::equal(a.begin(), a.end(), b.begin(), b.end());
      };
      const bool are_twins = one != NodeId::none && other != NodeId::none && one != other &&
                             graph_[one].op == graph_[other].op && same_operands();
      const auto name = [&](Value value) {
        return value.is_graph() ? ticked(context_.host.value_name(value.id()))
                                : value_words(context_, value);
      };
      return {.message = fmt::format("{} stands for {}, and here is another value, {}{}", written(),
                                     name(bound), name(subject_),
                                     are_twins ? ", from a node with the same operator and inputs: "
                                                 "merge duplicates first"
                                               : ""),
              .nearness = are_twins ? Nearness::close : Nearness::far};
    }
    const bool is_unproven = same_argument(context_, subject_, bound) == Truth::unknown;
    const std::string expected = value_words(context_, bound);
    const std::string name = written() == ticked(expected) ? "" : written() + ", which is ";
    return {fmt::format("expected {}{}{}{}, found {}{}", name, expected,
                        name.empty() || place().empty() ? "" : ",", place(),
                        value_words(context_, subject_),
                        is_unproven ? ": it is unknown whether they are equal" : ""),
            is_unproven ? Nearness::close : Nearness::same_kind,
            {},
            !name.empty()};
  }

  Cause wrong_type() {
    if (!subject_.is_tensor() || context_.is_sequence(subject_)) {
      return {"expected a tensor, found " + value_words(context_, subject_)};
    }
    const Value type = context_.element_type(subject_);
    const std::string value = subject_.is_graph() ? ticked(context_.host.value_name(subject_.id()))
                                                  : value_words(context_, subject_);
    if (in_.opcode == Opcode::shape_of || type.is_unknown()) {
      return {fmt::format("the {} of {} is unknown",
                          in_.opcode == Opcode::shape_of ? "shape" : "element type", value),
              Nearness::close};
    }
    return {fmt::format("expected {}, and {} is {}", written(), value, describe(context_, type)),
            Nearness::same_kind};
  }

  Cause no_list() {
    if (context_.is_staged(subject_) && context_.rank(subject_).value_or(1) == 1) {
      return {
          .message = fmt::format("expected a list{}, and the elements of {} are unknown{}", place(),
                                 thing(context_, subject_), constant_hint(context_, subject_)),
          .nearness = Nearness::same_kind};
    }
    return {fmt::format("expected a list{}, found {}", place(), value_words(context_, subject_)),
            Nearness::far,
            {},
            true};
  }

  Cause wrong_length() {
    const std::string words = origin();
    const std::string_view least = (in_.flags & flag::at_least) != 0 ? "at least " : "";
    const std::size_t count = subject_.items().size();
    constexpr std::string_view shape = "the shape of ";
    if (words.starts_with(shape)) {
      return {fmt::format("expected {}rank {}, found rank {} in {}", least, in_.c, count,
                          words.substr(shape.size())),
              Nearness::same_kind,
              {},
              true};
    }
    const bool are_values = words.starts_with("the inputs") || words.starts_with("the outputs");
    return {fmt::format("expected {}{}{}{}, found {}", least, counted(in_.c, "item"),
                        words.empty() ? "" : " in ", words,
                        are_values ? std::to_string(count) : value_words(context_, subject_)),
            Nearness::same_kind};
  }

  Context& context_;
  const Program& program_;
  const Graph& graph_;
  const Match& match_;
  std::uint32_t at_;
  const Instruction& in_;
  Value subject_;
};

}  // namespace

Cause cause_of(Context& context, const Match& match, std::uint32_t at) {
  return Diagnosis(context, match, at).cause();
}

}  // namespace graft
