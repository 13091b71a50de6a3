// The syntax tree of one source. Patterns and expressions share the kinds that look alike, so that
// the argument of a named pattern can be read as either.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "program/table.hpp"

namespace graft::syntax {

/// The comments list each kind's children.
enum class Kind : std::uint8_t {
  name,
  number,
  string,
  keyword,  // `true`, `false`, `none`
  symbol,   // an operator or a modifier
  missing,  // a part of a slice that is left out

  path,               // names and strings
  operator_variable,  // name
  group,              // at most one item, in parentheses
  tuple,              // items
  list,               // items
  comprehension,      // element, clauses
  for_clause,         // target, value
  if_clause,          // condition
  negate,             // operand
  invert,             // operand
  logical_not,        // operand
  logical_and,        // left, right
  logical_or,         // left, right
  binary,             // left, symbol, right
  comparison,         // operand, then pairs of symbol and operand
  conditional,        // condition, value, value
  index,              // value, items
  slice,              // start, stop, [step]
  field,              // value, name
  record,             // named and spread_named values
  call,               // callee, arguments
  named,              // name, value
  spread,             // value
  spread_named,       // value

  alternatives,  // patterns
  approximate,   // pattern
  optional,      // pattern
  typed,         // pattern, [symbol `const`], [element_type], [shape]
  element_type,  // pattern
  shape,         // patterns
  at,            // names, pattern
  shared,        // pattern
  exact,         // pattern
  guarded,       // pattern, clauses

  match,    // patterns
  where,    // value, [is or is_not], [reason]
  reason,   // string
  is,       // pattern
  is_not,   // pattern
  let,      // target, value
  with,     // name, value
  rewrite,  // values

  block,         // statements; a value stands for itself
  assign,        // target, symbol, value
  branch,        // condition, block, [block or branch]
  while_loop,    // condition, block
  for_loop,      // target, value, block
  return_value,  // [value]
  assertion,     // condition, [message]

  rule,            // name, [priority], match, clauses, rewrite
  priority,        // number
  pattern,         // name, parameters, pattern, clauses
  function,        // [promote], [symbol `extern`], name, parameters, [block or value]
  define,          // name or path, parameters, block or value
  promote,         // names
  parameters,      // parameters
  parameter,       // symbols, name, [attribute_type], [type_set], [default_value], [was]
  attribute_type,  // name
  type_set,        // a name, or a list of names and calls
  default_value,   // value
  was,             // string
  op,              // symbols, name or path, parameters, results, the kinds below, [where]
  results,         // parameters
  since,           // number
  until,           // number
  type_variable,   // name, list
  param,           // name, value
  use,             // names, paths or strings
  include,         // likewise
  enable,          // names
  annotation,      // name, [string]; it belongs to the declaration after it
  trait,           // name, names or paths
  host_type,       // name, [was]
  lowering,        // name, then a name or path, or parameters and a block or value
  restatement,     // symbol, string, name, value
  target,          // [string], opsets and target_clauses
  target_clause,   // symbol, match, clauses
  stage,           // name, declarations
  test,            // string, clauses
  opset,           // numbers
  target_name,     // string
  given,           // name, [symbol `const`], element_type, [shape]
  input,           // values
  expect,          // values
  broken,          // a declaration with a syntax error: [its name]
  file,            // declarations, or the clauses of a query, or one value
};

struct Node {
  Kind kind = Kind::file;
  std::uint16_t chain = 0;  // the most chained operators on any way down from here
  std::uint32_t begin = 0, end = 0;
  Slice children;
};

struct SyntaxError {
  std::uint32_t begin = 0, end = 0;
  std::string message, label;
};

struct Tree {
  std::string name, text;
  std::uint32_t source = 0;  // in Program::sources
  std::uint32_t offset = 0;  // of `text` in Program::text
  std::vector<Node> nodes;   // the children of a node lie side by side; the root is last
  std::vector<SyntaxError> errors;
};

/// A node with its tree. It is also the iterator over its siblings.
class Ref {
 public:
  Ref() = default;
  explicit Ref(const Tree& tree) : tree_(&tree), node_(&tree.nodes.back()) {}

  Kind kind() const { return node_->kind; }
  bool is(Kind kind) const { return node_->kind == kind; }
  bool is(Kind kind, std::string_view spelling) const { return is(kind) && text() == spelling; }
  const Tree& tree() const { return *tree_; }
  std::string_view text() const {
    return {tree_->text.data() + node_->begin, node_->end - node_->begin};
  }
  /// Where text() lies in the program.
  Text run() const { return {tree_->offset + node_->begin, node_->end - node_->begin}; }
  SourceRange range() const { return {tree_->source, node_->begin, node_->end}; }

  std::uint32_t size() const { return node_->children.count; }
  Ref operator[](std::uint32_t index) const {
    return {tree_, tree_->nodes.data() + node_->children.first + index};
  }
  Ref back() const { return (*this)[size() - 1]; }
  Ref begin() const { return (*this)[0]; }
  Ref end() const { return (*this)[size()]; }
  Ref operator*() const { return *this; }
  Ref& operator++() {
    ++node_;
    return *this;
  }
  bool operator==(const Ref&) const = default;

  struct Run;
  /// The children from `first` on.
  Run from(std::uint32_t first) const;
  std::optional<Ref> find(Kind kind) const;
  bool has_symbol(std::string_view spelling) const;

 private:
  Ref(const Tree* tree, const Node* node) : tree_(tree), node_(node) {}
  const Tree* tree_ = nullptr;
  const Node* node_ = nullptr;
};

struct Ref::Run {
  Ref first, last;
  Ref begin() const { return first; }
  Ref end() const { return last; }
};
inline Ref::Run Ref::from(std::uint32_t first) const { return {(*this)[first], end()}; }

/// Whether two nodes differ only in spacing and comments.
bool same_tokens(Ref a, Ref b);
/// A name as it stands, a string without its quotes and escapes, or a path's parts joined by dots.
std::string spelled(Ref node);
/// The name, path or string that a declaration introduces.
Ref declared_name(Ref declaration);

}  // namespace graft::syntax
