#include "interp/context.hpp"

namespace graft {
TemporaryScope::TemporaryScope(Context& context)
    : context_(context),
      start_(context.start, context.graph.mark()),
      arena_(context.arena.mark()),
      params_(context.params.begin(), context.params.end()),
      values_read_(context.values_read.size()),
      watched_(context.watched.size()),
      tensors_(context.tensors_.size()),
      tensor_bytes_(context.tensor_bytes_) {}

TemporaryScope::~TemporaryScope() {
  std::fill(std::copy(params_.begin(), params_.end(), context_.params.begin()),
            context_.params.end(), Value());
  context_.values_read.resize(values_read_);
  context_.watched.resize(watched_);
  context_.roll_back();
  context_.arena.roll_back(arena_);
  context_.tensors_.resize(tensors_);
  context_.tensor_bytes_ = tensor_bytes_;
}

Context::Context(const Pack& pack, Host& host, Facts* shared_facts)
    : pack(pack),
      program(pack.program()),
      host(host),
      graph(host.graph()),
      dims(graph.dims()),
      operators(program, graph),
      facts(shared_facts != nullptr ? *shared_facts : own_facts_),
      memo(*this),
      param_places_(program.params.size(), no_index),
      given_values_(graph.value_count()),
      own_facts_(*this) {
  start = graph.mark();
}

void Context::free_scratch() {
  renew();
  arena.reset();
  if (!tensors_.empty()) tensors_.clear();
  calls.clear();
  values_read.clear();
  reads_beyond_pattern = reads_users = false;
  for (const std::uint32_t index : placed_params_) param_places_[index] = no_index;
  placed_params_.clear();
  params.clear();
}

std::size_t Context::place_of_param(std::uint32_t index) {
  if (param_places_[index] == no_index) {
    param_places_[index] = static_cast<std::uint32_t>(params.size());
    placed_params_.push_back(index);
    params.emplace_back();
  }
  return param_places_[index];
}

void Context::fail_allocation(std::size_t count) const {
  if (count > limits::list_length) {
    fail("a list may have at most {} items, and this one has {}", limits::list_length, count);
  }
  fail("a rule may use at most {} MiB for lists and strings", limits::scratch_bytes >> 20);
}

Value Context::list(std::span<const Value> items) {
  const std::span<Value> copy = allocate(items.size());
  std::uninitialized_copy(items.begin(), items.end(), copy.begin());
  return Value::list(copy);
}

Value Context::text(std::string_view characters) {
  if (characters.size() > limits::string_bytes)
    fail("a string may have at most {} MiB", limits::string_bytes >> 20);
  const std::span<Value> room = allocate(characters.size() / sizeof(Value) + 1);
  char* copy = reinterpret_cast<char*>(room.data());
  characters.copy(copy, characters.size());
  return Value::text({copy, characters.size()});
}

Value Context::hold(Tensor tensor) {
  constexpr std::uint64_t steps_per_tensor = 8;
  steps += steps_per_tensor;
  return Value::of(&tensors_.emplace_back(std::move(tensor)));
}

void Context::charge_tensor(std::size_t bytes) {
  tensor_bytes_ += bytes;
  if (tensor_bytes_ > tensor_byte_limit()) {
    fail("a rule may compute at most {} MiB of tensors, and {} times the weights that a call reads",
         limits::scratch_bytes >> 20, limits::copies_of_a_weight);
  }
}

std::optional<int> Context::rank(Value value) {
  if (const Tensor* tensor = known_tensor(value)) return tensor->rank();
  const ValueType& type = facts.type(value.id());
  if (!type.shape || type.kind == ValueType::Kind::sequence) return std::nullopt;
  return static_cast<int>(type.shape.size());
}

bool Context::is_sequence(Value value) {
  if (const Tensor* tensor = known_tensor(value)) return tensor->is_sequence();
  return value.is_graph() && facts.type(value.id()).kind == ValueType::Kind::sequence;
}

Value Context::element_type(Value value) {
  if (!value.is_tensor() || is_sequence(value)) return Value::unknown();
  const char* own = is_staged(value) ? facts.type(value.id()).host_type : nullptr;
  return own != nullptr ? Value::host_type(own) : Value::of(dtype(value));
}

void Context::charge_unwinding() const {
  constexpr std::uint64_t steps_per_throw = 300, steps_per_level = 100;
  charge_failure(steps_per_throw + steps_per_level * static_cast<std::uint64_t>(depth));
}

void Context::refuse(std::string reason) const {
  charge_unwinding();
  throw Refusal{std::move(reason), blamed_range()};
}

void Context::fail(std::string message) const {
  charge_unwinding();
  charge_failure(message.size());
  const auto locate = [this](SourceRange place) {
    constexpr std::size_t scanned_per_step = 64;
    charge_failure(place.end / scanned_per_step);
    return program.locate(place);
  };
  Diagnostic diagnostic{.message = std::move(message), .location = locate(blamed_range())};
  constexpr std::size_t shown_at_each_end = 5;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const std::size_t outer = calls.size() - 1 - i;
    if (i == shown_at_each_end && outer >= shown_at_each_end) {
      diagnostic.notes.push_back({fmt::format("{} more calls", outer - shown_at_each_end + 1), {}});
    }
    if (i >= shown_at_each_end && outer >= shown_at_each_end) continue;
    const std::string_view name = program[program.functions[calls[outer].function].name];
    diagnostic.notes.push_back({fmt::format("'{}' is running since it was called here", name),
                                locate(calls[outer].range)});
  }
  throw Error(std::move(diagnostic));
}

void Context::fail_steps() const {
  fail("a rule may take at most {} evaluation steps at one node", limits::evaluation_steps);
}

}  // namespace graft
