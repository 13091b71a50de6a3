// A small graph as plain data, which can be changed freely and built in any number of hosts.
#pragma once

#include <graft/check.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "check/random.hpp"

namespace graft::check {

struct Instance {
  /// A number, or below 0 a symbol.
  using Size = std::int64_t;
  static constexpr std::size_t absent = ~std::size_t{0};

  /// An input, a constant, or a result of an operation.
  struct Value {
    bool is_input = false;
    DType dtype = DType::unknown;  // of an input
    std::vector<Size> shape;       // likewise
    Tensor constant;
  };
  struct Setting {
    std::string name;
    std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>, std::vector<double>,
                 Tensor>
        value;
  };
  struct Operation {
    std::string domain, name;
    std::vector<std::size_t> operands, results;  // in `values`
    std::vector<Setting> attributes;
  };

  int opset = 0;  // 0 for the newest
  std::vector<Value> values;
  std::vector<Operation> operations;  // each after those that it reads
  std::vector<std::size_t> outputs;

  /// What `outputs` need, drafts included. Nothing if that has a body, or an input without a shape.
  static std::optional<Instance> read(const Graph& graph, std::span<const ValueId> outputs,
                                      int opset);
  std::unique_ptr<Host> build(const Pack& pack, const HostFactory& make_host) const;

  /// Its inputs and constants of one float type get another.
  void convert(DType from, DType to);

  /// Lower for what is easier to read.
  std::size_t cost() const;
  std::uint64_t hash() const;
};

/// The instance with one thing changed: a size, a rank, a type, a number, or who uses what. It may
/// well be invalid.
Instance mutated(Instance instance, Random& random, bool may_change_ranks);

/// The clauses of a `test` that builds the graph, and the names that it gives to the inputs.
struct Spelling {
  std::string clauses;
  std::vector<std::string> input_names;
};
Spelling spell_test(const Pack& pack, Host& host, int opset);

}  // namespace graft::check
