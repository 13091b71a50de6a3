// Values that are written out in the text.
#pragma once

#include <optional>

#include "sema/compilation.hpp"

namespace graft::sema {

/// Of a number, string or keyword node. With `negated`, a minus sign stands before the number.
Literal read_literal(Compilation& compilation, Ref token, bool negated = false);
/// Reports a number node that is not an integer from `least` to `most`, and then gives `least`.
std::int64_t read_integer(Compilation& compilation, Ref token, std::int64_t least,
                          std::int64_t most);
/// Makes a number its negative; false for anything else.
bool negate(Literal& literal);
/// The contents of a string node, or any other node as it is spelled.
Text text_of(Compilation& compilation, Ref token);
void add_dtype_names(Names& names);

}  // namespace graft::sema
