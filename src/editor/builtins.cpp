// The manual of what no rule file declares.
#include "editor/manual.hpp"

namespace graft::editor {

SourceFile builtin_declarations() {
  return {"", R"(
# The dimensions of a tensor, as a list.
fn shape(x) {}
# The number of a tensor's dimensions.
fn rank(x) {}
# The element type of a tensor, or the host's own type of a value.
fn dtype(x) {}
# The name of that type, as a string.
fn type_name(x) {}
# The number of a tensor's elements.
fn size(x) {}
# The size of a tensor in bytes.
fn bytes(x) {}
# The length of a list, or of a tensor's first axis.
fn len(x) {}
# Whether a value's element type, or an element type, is a float type.
fn is_float(x) {}
# Whether a value's element type, or an element type, is an integer type.
fn is_int(x) {}
# Whether the value is a constant.
fn is_const(x) {}
# Whether the value is an output of its graph.
fn is_output(x) {}
# Whether this run of the pack made the value.
fn is_new(x) {}
# Whether a rewrite has taken a user from the value, or given it those of another value.
fn is_rewired(x) {}
# Whether the value is an input that the caller may leave out. Such an input is no constant.
fn has_default(x) {}
# The `mean`, `spread`, `low` and `high` of the value on the inputs of --feed, or `none`.
fn measured(x) {}
# How many users the value has.
fn users(x) {}
# The operator of the node that gives the value, or `none`.
fn producer(x) {}
# The inputs of the node that gives the value.
fn operands(x) {}
# All the results of the node that gives the value.
fn results(x) {}
# An attribute of the node that gives the value, or its default.
fn attribute_of(x, name) {}
# The attributes of the node that gives the value, as a record.
fn attributes_of(x) {}
# For a result of a node with subgraphs, what each subgraph gives for it.
fn yielded(x) {}
# The results of the nodes that use the value.
fn consumers(x) {}
# The name of the node that gives the value, or "".
fn node_name(x) {}
# The name of the value, or "".
fn value_name(x) {}
# An entry of the metadata of the node that gives the value, or "".
fn metadata(x, key) {}
# Whether the text fits the glob, in which `*` is any text.
fn matches(text, glob) {}
# Whether the expression is fixed or decided. It never fails.
fn known(expression) {}
# True if the condition is true; false if it is false or unknown.
fn proven(condition) {}
# The model's opset for a domain, or `none` if it does not import that. For a value, the opset that
# its node is written for.
fn opset(domain="") {}
# The name of the run's target, or `none`.
fn target() {}
# In an `input` declaration: the input of this type that takes the old one's place.
fn new_input(type) {}
# A known tensor as a constant of the graph, so that a call on it is built and not computed.
fn stored(x) {}
# The bytes of a known tensor, as a vector of u8.
fn raw_bytes(x) {}
# A tensor's elements as nested lists, or a string's characters.
fn list(x) {}
# A tensor from a number or from nested lists.
fn tensor(numbers, dtype=none) {}
# A field of a record, or the default. It is also written `record.get(name, default)`.
fn get(record, name, default=none) {}
# The position of an item in a list.
fn index(items, item) {}
# As in Python: `range(stop)` or `range(start, stop, step)`.
fn range(start, stop, step=1) {}
# The items of several lists, side by side.
fn zip(lists) {}
# Each item with its position.
fn enumerate(items, start=0) {}
# The items in rising order.
fn sorted(items) {}
# The items in reverse order.
fn reversed(items) {}
# A number as an integer, rounded towards zero.
fn int(x) {}
# A number as a float.
fn float(x) {}
# Whether a value counts as true.
fn bool(x) {}
# The least of the arguments, of a list's items or of a tensor's elements.
fn min(items) {}
# The greatest of the arguments, of a list's items or of a tensor's elements.
fn max(items) {}
# The sum of a list's items or of a tensor's elements.
fn sum(items) {}
# The product of a list's items or of a tensor's elements.
fn prod(items) {}
# Whether every item or element is true.
fn all(items) {}
# Whether some item or element is true.
fn any(items) {}
# The absolute value.
fn abs(x) {}
# The square root.
fn sqrt(x) {}
# The number of bits of an element type.
fn bit_width(type) {}
# The number of bits that are set.
fn popcount(n) {}
# The number of zeros below the lowest bit that is set.
fn trailing_zeros(n) {}
# The low bits of the number, read as unsigned. A number of bits can stand for the type.
fn unsigned(n, type) {}
# The low bits of the number, read as signed. A number of bits can stand for the type.
fn signed(n, type) {}
# Prints its arguments while the rule runs.
fn print(values) {}

# A constant with one element, which is matched against `number`.
pattern scalar(number) = _
# A constant whose elements are all the same, which is matched against `number`.
pattern splat(number) = _
# A constant within these tolerances of the number.
pattern approx(number, rel=0, abs=0) = _
)"};
}

}  // namespace graft::editor
