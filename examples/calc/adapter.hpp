// All that graft needs to rewrite a calc::Function.
#pragma once

#include <cmath>
#include <map>

#include <graft/host.hpp>
#include <graft/pack.hpp>

#include "ir.hpp"

namespace calc {

inline graft::Dialect dialect() {
  return graft::Dialect(graft::SourceFile{"calc", R"(
    commutative op Add(a in T, b in T) -> y in T = a  for T in [f64]
    commutative op Mul(a in T, b in T) -> y in T = a  for T in [f64]
    op Sub(a in T, b in T) -> y in T = a              for T in [f64]
    op Div(a in T, b in T) -> y in T = a              for T in [f64]
    op Pow(a in T, b in T) -> y in T = a              for T in [f64]
    op Neg(a in T) -> y in T = a                      for T in [f64]
    op Fma(a in T, b in T, c in T) -> y in T = a      for T in [f64]
  )"});
}

class Adapter : public graft::Host {
 public:
  explicit Adapter(Function& function) : function_(function) {
    const graft::RegionId region = graph().add_region();
    std::map<const Expr*, graft::ValueId> values;
    for (auto expr = function.expressions.begin(); expr != function.expressions.end(); ++expr) {
      values[&*expr] = add(region, *expr);
      expressions_[values[&*expr]] = expr;
    }
    // Operands come second, as an expression may stand before them.
    for (const auto& [expr, value] : values) {
      for (std::uint32_t i = 0; i < expr->operands.size(); ++i) {
        graph().set_operand(graph()[value].producer, i, values.at(expr->operands[i]));
      }
    }
    graph().set_outputs(region, {&values.at(function.result), 1});
  }

  void create_constant(graft::ValueId value, const graft::Origin& /*origin*/) override {
    insert(value, {.kind = Expr::Kind::number, .number = graph().constant(value)->real(0)});
  }

  void create_node(graft::NodeId node, const graft::Origin& /*origin*/) override {
    Expr expr{.name = std::string(graph().op_name(graph()[node].op).name)};
    for (const graft::ValueId operand : graph().operands(node)) {
      expr.operands.push_back(find(operand));
    }
    insert(graph().result(node), std::move(expr));
  }

  // This IR has no use lists, so the engine's serve.
  void replace(graft::ValueId from, graft::ValueId to) override {
    if (function_.result == find(from)) function_.result = find(to);
    for (auto use = graph()[from].first_use; use != graft::UseId::none;
         use = graph().next_use(use)) {
      if (!graph().is_operation(graph().user(use))) continue;
      for (Expr*& operand : find(graph().result(graph().user(use)))->operands) {
        if (operand == find(from)) operand = find(to);
      }
    }
  }

  void erase_node(graft::NodeId node) override { erase(graph().result(node)); }
  void erase_constant(graft::ValueId value) override { erase(value); }

  // With this, an operator on constants is computed while the rule runs.
  bool compute(const graft::Call& call, graft::Computation& /*computation*/,
               std::span<graft::Tensor> results) override {
    const std::string_view op = graph().op_name(call.op).name;
    for (const graft::Operand& operand : call.operands) {
      if (operand.tensor == nullptr || operand.tensor->rank() != 0) return false;
    }
    const auto at = [&](std::size_t position) { return call.operands[position].tensor->real(0); };
    if (op == "Add") results[0] = scalar(at(0) + at(1));
    if (op == "Sub") results[0] = scalar(at(0) - at(1));
    if (op == "Mul") results[0] = scalar(at(0) * at(1));
    if (op == "Div") results[0] = scalar(at(0) / at(1));
    if (op == "Pow") results[0] = scalar(std::pow(at(0), at(1)));
    if (op == "Neg") results[0] = scalar(-at(0));
    return static_cast<bool>(results[0]);
  }

 private:
  static graft::Tensor scalar(double number) {
    graft::Tensor tensor = graft::Tensor::allocate(graft::DType::f64, {});
    tensor.set_real(0, number);
    return tensor;
  }

  graft::ValueId add(graft::RegionId region, const Expr& expr) {
    if (expr.kind == Expr::Kind::number) return graph().add_constant(region, scalar(expr.number));
    if (expr.kind == Expr::Kind::variable) {
      return graph().add_input(
          region, {graft::ValueType::Kind::tensor, graft::DType::f64, graph().dims().list({})});
    }
    const std::vector<graft::ValueId> operands(expr.operands.size(), graft::ValueId::none);
    return graph().result(graph().add_node(region, graph().intern_op("", expr.name), operands, 1));
  }

  Expr* find(graft::ValueId value) { return &*expressions_.at(value); }
  void insert(graft::ValueId value, Expr expr) {
    expressions_[value] =
        function_.expressions.insert(function_.expressions.end(), std::move(expr));
  }
  void erase(graft::ValueId value) {
    function_.expressions.erase(expressions_.extract(value).mapped());
  }

  Function& function_;
  std::map<graft::ValueId, std::list<Expr>::iterator> expressions_;
};

}  // namespace calc
