#include "check/verify/proposals.hpp"

#include <algorithm>
#include <array>
#include <graft/check.hpp>

#include "check/evaluator.hpp"
#include "interp/compare.hpp"
#include "interp/interpreter.hpp"
#include "program/library.hpp"
#include "provenance/words.hpp"

namespace graft::check {
namespace {

Value literal_default(const Program& program, const Placement& placement) {
  if (placement.default_value == no_index) return Value::none();
  const Expr& expression = program.expressions[placement.default_value];
  return expression.kind == ExprKind::literal
             ? literal_value(program, program.literals[expression.a])
             : Value::none();
}

}  // namespace

Shape Dice::shape() {
  if (!has_tensors) return {};
  Shape shape(choices.pick(std::array{0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4}));
  for (std::int64_t& each : shape) each = size();
  return shape;
}

SampleFunctions::SampleFunctions(const Dialect& dialect) : host_(memory_host()) {
  PackOptions options{.allow_missing_externs = true};
  options.externs["draw"] = [this](std::span<const Argument> arguments) -> Argument {
    const std::int64_t count = std::get<std::int64_t>(arguments.front());
    return static_cast<std::int64_t>(dice_->choices.below(std::max<std::int64_t>(count, 1)));
  };
  options.externs["draw_size"] = [this](std::span<const Argument> /*none*/) -> Argument {
    return dice_->size();
  };
  const auto files = dialect.library().files;
  const auto file = std::find_if(files.begin(), files.end(), [](const BuiltinFile& each) {
    return each.path == "std/samples.rule";
  });
  pack_ = Pack::compile(dialect, {"<samples>", std::string(file != files.end() ? file->text : "")},
                        options);
  context_ = std::make_unique<Context>(*pack_, *host_);
  for (const Function& function : context_->program.functions) {
    functions_.emplace(context_->program[function.name], &function);
  }
}

void SampleFunctions::begin(Dice& dice) {
  dice_ = &dice;
  context_->begin(main_region);
}

const Function* SampleFunctions::find(std::string_view prefix, const Operator& op) const {
  std::string name = std::string(prefix) + full_name(op.name);
  std::replace(name.begin(), name.end(), '.', '_');
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : found->second;
}

bool SampleFunctions::allows(const Program& program, const Invocation& call) {
  const Operator& op = *call.op;
  const Function* function = find("valid_", op);
  for (std::uint32_t i = 0; i < op.input_count; ++i) {
    const Value given = call.given(i);
    if (!given.is_tensor() || given.as_tensor().is_sequence()) continue;
    if ((op.newest.placements[i].types >> static_cast<int>(given.as_tensor().dtype()) & 1) == 0)
      return false;
    // Axes are a list, whichever operator takes them.
    if (program[op.parameters[i].name] == "axes" && given.as_tensor().rank() != 1) return false;
  }
  if (function == nullptr) return true;
  context_->begin(main_region);
  Values arguments;
  for (const FunctionParameter& parameter :
       part(context_->program.function_parameters, function->parameters)) {
    arguments.push_back(Value::none());
    for (std::uint32_t i = 0; i < op.parameters.size(); ++i) {
      if (program[op.parameters[i].name] == context_->program[parameter.name])
        arguments.back() = call.given(i);
    }
  }
  try {
    const auto index = static_cast<std::uint32_t>(function - context_->program.functions.data());
    return truth(*context_, call_function(*context_, index, view(arguments))) == Truth::yes;
  } catch (const Error&) {
    return false;
  }
}

Proposer::Proposer(Context& context, SampleFunctions& samples, Dice& dice, Operator& op, Shape like)
    : context_(&context),
      samples_(&samples),
      dice_(&dice),
      op_(&op),
      function_(samples.find("sample_", op)),
      like_(std::move(like)) {
  if (function_ != nullptr)
    slots_.resize(std::max(function_->slot_count, function_->parameters.count));
}

std::uint32_t Proposer::slot_of(std::string_view name) const {
  const Program& program = samples_->context().program;
  for (std::uint32_t i = 0; function_ != nullptr && i < function_->parameters.count; ++i) {
    if (program[program.function_parameters[function_->parameters.first + i].name] == name)
      return i;
  }
  return no_index;
}

std::size_t Proposer::turn(std::uint32_t parameter) const {
  const std::uint32_t slot = slot_of(context_->program[op_->parameters[parameter].name]);
  return slot != no_index ? slot : slots_.size() + parameter;
}

void Proposer::tell(std::uint32_t parameter, Value value) {
  if (value.is_tensor() && parameter < op_->input_count && !std::exchange(has_operand_, true))
    like_.assign(value.as_tensor().shape().begin(), value.as_tensor().shape().end());
  const std::uint32_t slot = slot_of(context_->program[op_->parameters[parameter].name]);
  if (slot == no_index) return;
  const bool takes_default = value.is_none() && parameter >= op_->input_count;
  slots_[slot] =
      takes_default ? literal_default(context_->program, op_->newest.placements[parameter]) : value;
}

// The parameters before it that are not the operator's are helpers, and are drawn on the way.
std::optional<Value> Proposer::evaluate(ExprId expression, std::uint32_t before_slot) {
  Context& context = samples_->context();
  const auto parameters = part(context.program.function_parameters, function_->parameters);
  Frame frame(slots_);
  try {
    for (std::uint32_t i = 0; i < before_slot; ++i) {
      if (context.program[parameters[i].name] == "like") {
        slots_[i] = list_of(like_);
      } else if (slots_[i].is(Value::Kind::unset)) {
        slots_[i] = parameters[i].default_value == no_index
                        ? Value::none()
                        : graft::evaluate(context, frame, parameters[i].default_value);
      }
    }
    const Value value = graft::evaluate(context, frame, expression);
    if (!value.is_unknown()) return value;
  } catch (const Refusal&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // the pattern has fixed an earlier argument to something that cannot be
  }
  return std::nullopt;
}

Proposal Proposer::propose(std::uint32_t parameter) {
  const std::uint32_t slot = slot_of(context_->program[op_->parameters[parameter].name]);
  const ExprId expression =
      slot == no_index ? no_index
                       : samples_->context()
                             .program.function_parameters[function_->parameters.first + slot]
                             .default_value;
  if (expression == no_index) {
    return parameter < op_->input_count ? operand_by_declaration(parameter)
                                        : Proposal{.plain = attribute_by_declaration(parameter)};
  }
  const std::optional<Value> value = evaluate(expression, slot);
  if (!value || !value->is(Value::Kind::type)) return {.plain = value.value_or(Value())};
  Shape shape;
  for (const Dim size : value->as_type().shape) shape.push_back(size.fixed());
  return {std::move(shape)};
}

std::uint32_t Proposer::result_count() {
  if (function_ == nullptr) return 0;
  const Statement& body = samples_->context().program.statements[function_->body.first];
  const std::optional<Value> count = evaluate(body.value, function_->parameters.count);
  return count && count->is_whole() ? static_cast<std::uint32_t>(count->as_integer()) : 0;
}

Proposal Proposer::operand_by_declaration(std::uint32_t parameter) {
  Choices& choices = dice_->choices;
  const Placement& placement = op_->newest.placements[parameter];
  if (placement.optional && !placement.variadic && !choices.one_in(2))
    return {.plain = Value::none()};
  if (op_->parameters[parameter].is_axis)
    return {.plain = axes(context_->program[op_->parameters[parameter].name] != "axis")};
  Shape shape = like_;
  if (!has_operand_ || !op_->newest->broadcasting || !choices.one_in(2)) return {shape};
  if (choices.one_in(2))
    shape.erase(shape.begin(), shape.begin() + choices.below(shape.size() + 1));
  for (std::int64_t& size : shape) {
    if (choices.one_in(3)) size = size == 1 ? dice_->size() : 1;
  }
  if (shape.size() == like_.size() && choices.one_in(4)) shape.insert(shape.begin(), dice_->size());
  return {shape};
}

Value Proposer::attribute_by_declaration(std::uint32_t parameter) {
  Choices& choices = dice_->choices;
  const Program& program = context_->program;
  const Placement& placement = op_->newest.placements[parameter];
  const Value usual = literal_default(program, placement);
  if (placement.optional && choices.below(5) < 2) return Value::none();
  if (op_->parameters[parameter].is_axis) return axes(placement.type == AttributeType::integers);
  switch (placement.type) {
    case AttributeType::boolean:
      return Value::boolean(choices.one_in(2));
    case AttributeType::integer: {
      const bool is_flag = usual.is_whole() && (usual.as_integer() | 1) == 1;
      return Value::count(is_flag ? choices.below(2) : 1 + choices.below(3));
    }
    case AttributeType::real:
    case AttributeType::wide_real: {
      // A tiny default is there to keep a divisor above zero.
      const bool is_guard = usual.is_number() && usual.as_real() > 0 && usual.as_real() < 1e-3;
      return Value::real(is_guard ? choices.pick(std::array{0.5, 1e-2, 1e-3, 1e-6})
                                  : choices.pick(std::array{2.0, 0.5, 1.0, -1.0, 0.0, 3.0, 0.1}));
    }
    case AttributeType::text:
      if (placement.choices.count == 0) return usual;
      return Value::text(program[choices.pick(part(program.names, placement.choices))]);
    case AttributeType::dtype: {
      using enum DType;
      if (placement.optional) return usual;
      return Value::of(
          choices.pick(std::array{f32, f32, i64, i32, f16, f64, boolean, u8, i8, bf16, u32, i16}));
    }
    case AttributeType::integers:
      return placement.optional ? Value::none() : list_of(dice_->shape());
    default:
      return Value::none();
  }
}

Value Proposer::axes(bool is_list) {
  Choices& choices = dice_->choices;
  const std::size_t count = is_list ? choices.pick(std::array{1, 1, 1, 1, 1, 2, 2, 2, 3, 0}) : 1;
  const auto rank = static_cast<std::int64_t>(like_.size() + (op_->newest->expanding ? count : 0));
  Shape free(rank), chosen;
  for (std::int64_t i = 0; i < rank; ++i) free[i] = i;
  while (chosen.size() < count && !free.empty()) {
    const auto axis = free.begin() + static_cast<std::int64_t>(choices.below(free.size()));
    chosen.push_back(choices.one_in(3) ? *axis - rank : *axis);
    free.erase(axis);
  }
  return is_list ? list_of(chosen) : Value::integer(chosen.empty() ? 0 : chosen.front());
}

Value Proposer::list_of(const Shape& numbers) {
  Values items;
  for (const std::int64_t number : numbers) items.push_back(Value::integer(number));
  return context_->list(view(items));
}

}  // namespace graft::check
