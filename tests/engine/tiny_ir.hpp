// A second IR, which knows nothing of ONNX: numbered terms that name their operands.
#pragma once

#include <algorithm>
#include <graft/host.hpp>
#include <graft/pack.hpp>
#include <map>
#include <string>
#include <vector>

namespace tiny {

struct Term {
  std::string op;  // empty for a variable
  std::vector<int> operands;
};

struct Program {
  std::map<int, Term> terms;
  std::vector<int> outputs;
};

inline const graft::Dialect& dialect() {
  static const graft::Dialect declared(graft::SourceFile{"tiny", R"(
    op F(a) -> y
    op G(a) -> y
    op Out(a) -> y
    op Pair(a, b) -> y
    commutative op Add(a, b) -> y
    commutative op Mul(a, b) -> y
    op List(*items) -> y
  )"});
  return declared;
}

/// Terms must be numbered from 0, operands first; a term's number is then its ValueId.
class Adapter final : public graft::Host {
 public:
  explicit Adapter(Program& program) : program_(program) {
    const graft::RegionId region = graph().add_region();
    for (const auto& [number, term] : program.terms) {
      if (term.op.empty()) {
        graph().add_input(region, {});
      } else {
        graph().add_node(region, graph().intern_op("", term.op), ids(term.operands), 1);
      }
    }
    graph().set_outputs(region, ids(program.outputs));
  }

  static int number(graft::ValueId value) { return static_cast<int>(graft::index_of(value)); }
  int number(graft::NodeId node) const { return number(graph().result(node)); }

  void create_constant(graft::ValueId value, const graft::Origin& /*origin*/) override {
    program_.terms[number(value)] = {};
  }
  void create_node(graft::NodeId node, const graft::Origin& /*origin*/) override {
    Term& term = program_.terms[number(node)];
    term.op = graph().op_name(graph()[node].op).name;
    for (const graft::ValueId operand : graph().operands(node))
      term.operands.push_back(number(operand));
  }
  void replace(graft::ValueId from, graft::ValueId to) override {
    for (auto& [unused, term] : program_.terms) {
      std::replace(term.operands.begin(), term.operands.end(), number(from), number(to));
    }
    std::replace(program_.outputs.begin(), program_.outputs.end(), number(from), number(to));
  }
  void erase_node(graft::NodeId node) override { program_.terms.erase(number(node)); }

 private:
  static std::vector<graft::ValueId> ids(const std::vector<int>& numbers) {
    std::vector<graft::ValueId> values;
    values.reserve(numbers.size());
    for (const int number : numbers) values.push_back(static_cast<graft::ValueId>(number));
    return values;
  }

  Program& program_;
};

}  // namespace tiny
