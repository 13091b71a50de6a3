// Inputs, constants, and the plain values that stand in attributes, lists and shapes.
#include <algorithm>
#include <array>
#include <cmath>

#include "check/evaluator.hpp"
#include "check/rounding.hpp"
#include "check/samples.hpp"
#include "check/verify/generator.hpp"
#include "interp/compare.hpp"
#include "interp/convert.hpp"
#include "interp/materialize.hpp"

namespace graft::check {
namespace {

using Kind = PatternKind;
constexpr std::int64_t most_elements = 4096;

bool is_small(const Shape& shape) {
  double count = 1;
  for (const std::int64_t size : shape)
    count *= static_cast<double>(std::max<std::int64_t>(size, 1));
  return count <= most_elements &&
         std::all_of(shape.begin(), shape.end(), [](auto size) { return size >= 0; });
}

}  // namespace

Value Generator::leaf(const Demands& demands, const Wish& wish) {
  const DType type = choose_dtype(wish);
  Value plain = wish.proposal.plain.is_none() ? Value() : wish.proposal.plain;
  if (type == DType::unknown) return {};
  if (plain.is_list() && type == DType::i64 && !demands.is_constant) plain = with_symbols(plain);
  Shape shape = wish.proposal.shape ? *wish.proposal.shape : dice_.shape();
  if (!is_small(shape)) return {};
  if (demands.contents.empty() && is_made(plain)) return new_constant(plain, type);

  if (demands.contents.empty()) {
    if (!demands.is_constant && !choices_.one_in(8)) return new_input(type, shape);
    const Spread spread = choices_.pick(std::array{Spread::ties, Spread::positive, Spread::ordinary,
                                                   Spread::ordinary, Spread::ordinary});
    constexpr std::size_t seeds = 64;
    return hold(Sampler(choices_.below(seeds)).tensor(type, shape, spread));
  }

  const Pattern& content = program_.patterns[demands.contents.front()];
  if (content.kind == Kind::list) {
    plain = conform(demands.contents.front(), is_made(plain) ? plain : list_of(dice_.shape()));
    return is_made(plain) ? new_constant(plain, type) : Value();
  }
  if (content.kind != Kind::splat) {
    shape.assign(wish.broadcasts && choices_.one_in(4) ? choices_.below(shape.size() + 1) : 0, 1);
  } else if (plain.is_list()) {
    shape.assign(1, std::ssize(plain.items()));
  }
  const Value filling = conform(demands.contents.front(),
                                plain.is_number() && !choices_.one_in(3) ? plain : number(type));
  const Tensor* element = is_made(filling) ? sample(new_constant(filling, type)) : nullptr;
  if (element == nullptr || element->size() != 1) return element ? hold(*element) : Value();
  Tensor filled = Tensor::allocate(type, shape);
  for (std::int64_t i = 0; i < filled.size(); ++i)
    std::memcpy(filled.writable() + i * element->byte_size(), element->data(),
                element->byte_size());
  return hold(filled);
}

Value Generator::new_input(DType type, const Shape& shape) {
  // Two names in a pattern may stand for one value.
  if (choices_.one_in(16)) {
    for (auto input = inputs_.rbegin(); input != inputs_.rend(); ++input) {
      const Tensor& other = samples_[*input];
      if (other.dtype() == type &&
          std::equal(shape.begin(), shape.end(), other.shape().begin(), other.shape().end())) {
        return Value::of(*input);
      }
    }
  }
  std::vector<Dim> sizes(shape.begin(), shape.end());
  for (std::size_t i = 0; has_symbols_ && i < sizes.size(); ++i) {
    if (shape[i] == 0 || !choices_.one_in(2)) continue;
    // Equal sizes mostly share a symbol.
    sizes[i] = context_.dims.symbol(std::to_string(shape[i]) + (choices_.one_in(6) ? "b" : "a"));
    symbol_sizes_[sizes[i].expression()] = shape[i];
  }
  const ValueId input = context_.graph.add_input(
      main_region, {ValueType::Kind::tensor, type, context_.dims.list(sizes)});
  samples_[inputs_.emplace_back(input)] = Sampler(0).tensor(type, shape, Spread::positive);
  return Value::of(input);
}

// A list that holds symbols becomes nodes, which read them from the inputs.
Value Generator::new_constant(Value plain, DType type) {
  if (plain.is_tensor()) return plain.is_graph() ? plain : hold(plain.as_tensor());
  if (!is_arithmetic(type) || (!plain.is_size() && !plain.is_number() && !plain.is_list()))
    return {};
  try {
    const std::optional<Value> known = plain_tensor(context_, concrete(plain), type);
    if (!known) return {};
    const Scoped building(context_.computes, false);
    const Value tensor = to_tensor(context_, plain, type);
    if (!tensor.is_tensor()) return {};
    const ValueId id = to_graph(context_, tensor);
    samples_[id] = known->as_tensor();
    return Value::of(id);
  } catch (const Refusal&) {
    return {};  // the type cannot hold the number
  } catch (const Error&) {
    return {};
  }
}

Value Generator::hold(Tensor tensor) {
  return Value::of(context_.graph.add_constant(main_region, std::move(tensor), Life::draft));
}

DType Generator::choose_dtype(const Wish& wish) {
  using enum DType;
  const auto is_allowed = [&](DType type) { return (wish.allowed & type_bit(type)) != 0; };
  if (wish.dtype != unknown && is_allowed(wish.dtype)) return wish.dtype;
  const bool takes_indices = (wish.allowed & ~type_bit(i32)) == type_bit(i64);
  if (takes_indices) return is_allowed(i32) && choices_.one_in(8) ? i32 : i64;
  if (is_allowed(usual_type_) && !choices_.one_in(8)) return usual_type_;
  std::vector<DType> types;
  for (const DType type :
       {f32, f32, f32, i64, i32, f16, f64, u8, i8, boolean, bf16, u32, i16, u16, u64}) {
    if (is_allowed(type)) types.push_back(type);
  }
  return types.empty() ? unknown : choices_.pick(types);
}

// Infinities are left to rules that speak of them, since hardly any rule holds with one as a
// factor.
Value Generator::number(DType type) {
  if (type == DType::boolean) return Value::boolean(choices_.one_in(2));
  const std::vector<double>& mentioned = subject_.conditions.numbers();
  double chosen =
      is_real(type)
          ? choices_.pick(std::array{2., 1., -1., 0., .5, 3., -2., -.5, .1, 6., 1e-3, -3.})
          : choices_.pick(std::array{2., 1., -1., 0., 3., -2., 4., 8., 7., 100.});
  if (!mentioned.empty() && choices_.one_in(4)) {
    const double sign = choices_.one_in(4) ? -1 : 1;
    chosen = sign * choices_.pick(mentioned) + choices_.pick(std::array{0, 0, 1, -1});
  }
  if (is_real(type)) return Value::real(round_to(type, chosen), type);
  const std::int64_t whole = std::abs(chosen) < 0x1p62 ? std::llround(chosen) : 0;
  return Value::integer(is_signed(type) ? whole : std::abs(whole));
}

Value Generator::with_symbols(Value list) {
  if (symbol_sizes_.empty() || !choices_.one_in(2)) return list;
  Values items(list.items().begin(), list.items().end());
  for (Value& item : items) {
    for (const auto& [symbol, size] : symbol_sizes_) {
      if (item.is(Value::Kind::integer) && item.as_integer() == size && choices_.below(4) > 0)
        item = Value::of(Dim::from_expression(symbol));
    }
  }
  return context_.list(view(items));
}

Value Generator::concrete(Value plain) {
  if (plain.is(Value::Kind::dim)) {
    const auto found = symbol_sizes_.find(plain.as_dim().expression());
    return found == symbol_sizes_.end() ? plain : Value::integer(found->second);
  }
  if (!plain.is_list() || symbol_sizes_.empty()) return plain;
  Values items;
  for (const Value item : plain.items()) items.push_back(concrete(item));
  return context_.list(view(items));
}

std::optional<Shape> Generator::shape_in(Value list) {
  if (!list.is_list()) return std::nullopt;
  Shape shape;
  const Value sizes = concrete(list);
  for (const Value size : sizes.items()) {
    if (!size.is_whole()) return std::nullopt;
    shape.push_back(size.as_integer());
  }
  return is_small(shape) ? std::optional(shape) : std::nullopt;
}

Value Generator::list_of(const Shape& numbers) {
  Values items;
  for (const std::int64_t each : numbers) items.push_back(Value::integer(each));
  return context_.list(view(items));
}

Value Generator::conform(PatternId id, Value proposed) {
  const Pattern& pattern = program_.patterns[id];
  switch (pattern.kind) {
    case Kind::variable:
    case Kind::argument: {
      if (bindings_->has(pattern.value)) return (*bindings_)[pattern.value];
      const auto allowed = bindings_->allowed(pattern.value, std::nullopt);
      if (!allowed.empty() && !proposed.is_graph()) proposed = choices_.pick(allowed);
      if (pattern.kind == Kind::argument) proposed = conform(children(pattern).front(), proposed);
      if (is_made(proposed)) bindings_->set(pattern.value, proposed);
      return proposed;
    }
    case Kind::literal:
      return literal_value(program_, program_.literals[pattern.value]);
    case Kind::computed:
      return bindings_->evaluate(pattern.value);
    case Kind::none:
      return Value::none();
    case Kind::element_class:
      return Value::of(choose_dtype({.allowed = pattern.value}));
    case Kind::list:
    case Kind::shape:
      return conform_list(pattern, proposed);
    case Kind::alternatives:
      return conform(choose(pattern), proposed);
    case Kind::optional:
      if (!proposed.is_none()) break;
      // The names in an absent argument are none.
      for (PatternId inner = id; inner != no_index;) {
        const Pattern& wrapped = program_.patterns[inner];
        if (wrapped.kind == Kind::variable && !bindings_->has(wrapped.value))
          bindings_->set(wrapped.value, proposed);
        inner = wrapped.children.count > 0 ? children(wrapped).front() : no_index;
      }
      return proposed;
    case Kind::scalar:
    case Kind::splat:
      if (proposed.is_tensor()) proposed = plain_number(context_, proposed).value_or(proposed);
      break;
    case Kind::guarded:
      bindings_->expect(pattern.clauses);
      break;
    case Kind::all_of:
      // A name goes last, since the patterns beside it may change the value.
      for (std::size_t i = pattern.children.count; i-- > 0 && is_made(proposed);) {
        const PatternId inner = children(pattern)[i];
        if (program_.patterns[inner].kind != Kind::shape) proposed = conform(inner, proposed);
      }
      return proposed;
    case Kind::shared:
    case Kind::exact:
      break;
    default:
      return proposed;
  }
  return conform(children(pattern).front(), proposed);
}

Value Generator::conform_list(const Pattern& list, Value proposed) {
  if (proposed.is_tensor()) proposed = plain_elements(context_, proposed).value_or(Value());
  const std::span<const Value> offered =
      proposed.is_list() ? proposed.items() : std::span<const Value>();
  const auto patterns = children(list);
  const auto is_run = [&](PatternId id) { return program_.patterns[id].kind == Kind::star; };
  std::size_t singles = patterns.size() - std::count_if(patterns.begin(), patterns.end(), is_run);
  // A shape that is too long loses its first sizes, as in broadcasting.
  const bool is_cut =
      list.kind == Kind::shape && singles == patterns.size() && offered.size() > singles;
  std::size_t next = is_cut ? offered.size() - singles : 0;
  Values items;
  for (const PatternId id : patterns) {
    if (!is_run(id)) {
      --singles;
      items.push_back(
          conform(id, next < offered.size() ? offered[next++] : Value::integer(dice_.size())));
      if (!is_made(items.back())) return {};
      continue;
    }
    const std::size_t count = offered.size() - std::min(offered.size(), next + singles);
    const Value run =
        conform(children(program_.patterns[id]).front(), Value::list(offered.subspan(next, count)));
    if (!run.is_list()) return {};
    items.insert(items.end(), run.items().begin(), run.items().end());
    next += count;
  }
  return context_.list(view(items));
}

bool Generator::match(PatternId pattern, Value value) {
  const Value fitted = conform(pattern, value);
  if (!is_made(fitted)) return false;
  if (fitted.same_bits(value)) return true;
  if (value.is_tensor() && !fitted.is_tensor())
    value = plain_elements(context_, value).value_or(value);
  try {
    return same_argument(context_, concrete(fitted), concrete(value)) != Truth::no;
  } catch (const Error&) {
    return false;  // they are of kinds that cannot be compared
  }
}

}  // namespace graft::check
