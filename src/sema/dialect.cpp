#include "sema/dialect.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "sema/functions.hpp"
#include "sema/literals.hpp"
#include "sema/signature.hpp"

namespace graft::sema {

void declare_host_type(Compilation& compilation, Ref declaration) {
  const Ref name = declaration[0];
  if (compilation.named_literal(name.text())) {
    return compilation.error(name.range(), no_index,
                             fmt::format("there is a type named '{}' already", name.text()));
  }
  if (compilation.draft.host_types.size() >= limits::host_types) {
    return compilation.error(name.range(), no_index,
                             fmt::format("there are more than {} types", limits::host_types));
  }
  const Text spelling = text_of(compilation, declaration.size() > 1 ? declaration[1][0] : name);
  compilation.draft.host_types.push_back({name.run(), spelling});
}

void declare_trait(Compilation& compilation, Module& module, Ref declaration) {
  const Ref name = declaration[0];
  const auto fail = [&](std::string message, std::string label = {}) {
    compilation.error(name.range(), no_index, std::move(message), std::move(label));
  };
  const std::uint32_t bit = compilation.find_trait(name.text())
                                .value_or(trait_names.size() + compilation.draft.traits.size());
  if (bit <= static_cast<std::uint32_t>(Trait::writes)) {
    return fail(fmt::format("'{}' is a modifier", name.text()), "write it before 'op'");
  }
  if (bit >= limits::traits)
    return fail(fmt::format("there are more than {} traits", limits::traits));
  if (!compilation.find_trait(name.text())) compilation.draft.traits.push_back(name.run());
  for (const Ref listed : declaration.from(1)) {
    if (const auto op = require_operator(compilation, {&module}, listed)) {
      compilation.draft.operators[*op].traits |= std::uint64_t{1} << bit;
    }
  }
}

void declare_lowering(Compilation& compilation, Module& module, Ref declaration) {
  const Ref name = declaration[0];
  Names names;
  for (const PrimitiveSignature& signature : primitive_signatures) names.push_back(signature.name);
  const auto index =
      static_cast<std::size_t>(std::find(names.begin(), names.end(), name.text()) - names.begin());
  if (index == names.size()) {
    return compilation.error(name.range(), no_index,
                             fmt::format("the language has no primitive '{}'", name.text()),
                             suggestion(name.text(), names));
  }
  Lowering lowering{.primitive = static_cast<Primitive>(index), .range = name.range()};
  for (const Lowering& earlier : compilation.draft.lowerings) {
    if (earlier.primitive == lowering.primitive)
      return compilation.duplicate(name, "the lowering of", earlier.range);
  }
  if (!declaration[1].is(Kind::parameters)) {
    lowering.op = require_operator(compilation, {&module}, declaration[1]).value_or(no_index);
  } else if (const std::uint32_t count = primitive_signatures[index].parameters;
             declaration[1].size() != count) {
    compilation.error(declaration[1].range(), no_index,
                      fmt::format("'{}' takes {}", name.text(), counted(count, "argument")));
  } else {
    Definition& function = compilation.definitions.emplace_back(Definition{declaration, &module});
    lowering.function = request_function(compilation, function, {}, {});
  }
  compilation.draft.lowerings.push_back(lowering);
}

}  // namespace graft::sema
