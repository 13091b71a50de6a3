// Makes one node for a node pattern: its operator, then its arguments one by one.
#include <algorithm>
#include <array>

#include "check/evaluator.hpp"
#include "check/verify/generator.hpp"
#include "interp/convert.hpp"
#include "interp/invoke.hpp"

namespace graft::check {

class NodeMaker {
 public:
  NodeMaker(Generator& generator, const Generator::Demands& demands, const Wish& wish)
      : generator_(generator),
        context_(generator.context_),
        program_(generator.program_),
        choices_(generator.choices_),
        demands_(demands),
        wish_(wish),
        items_(generator.children(program_.patterns[demands.node])),
        pattern_(program_.node_patterns[program_.patterns[demands.node].value]) {}

  // The arguments after the last one that holds nodes are cheap, so those are tried again first.
  Value make(const Generator::Accept& accept) {
    constexpr int most_tries = 4;
    ++generator_.tries_;
    if (!choose_operator() || !plan()) return {};
    Draft draft{{op_},
                Proposer(context_, generator_.subject_.samples, generator_.dice_, *op_,
                         wish_.proposal.shape ? *wish_.proposal.shape : generator_.dice_.shape())};
    draft.call.inputs.assign(input_count_, Value::none());
    for (std::size_t i = 0; i < costly_steps_; ++i) {
      if (!take(i, draft)) return {};
    }
    const Generator::Mark mark = generator_.mark();
    for (int attempt = 0; attempt < most_tries && generator_.tries_ < generator_.most_tries_;
         ++attempt) {
      const Choices::Scope scope(choices_, no_index, attempt > 0);
      Draft rest = draft;
      std::size_t next = costly_steps_;
      while (next < steps_.size() && take(next, rest)) ++next;
      const Value value = next == steps_.size() ? build(rest) : Value();
      if (is_made(value) && accept(value)) return value;
      const bool had_choices = choices_.mark() > mark.choices;
      generator_.undo(mark);
      ++generator_.tries_;
      if (!had_choices) break;
    }
    return {};
  }

 private:
  /// One argument, or a run of inputs.
  struct Step {
    PatternId pattern = no_index;  // none if the pattern leaves it open
    std::uint32_t parameter = no_index;
    std::size_t position = 0, count = 1;  // of inputs
    bool is_run = false, is_absent = false;
  };
  struct Draft {
    Invocation call;
    Proposer proposer;
    /// Arguments that are left out, and whose patterns must match their defaults.
    std::vector<std::pair<PatternId, std::uint32_t>> defaulted;
    Values other_attributes;  // names and values in turn
  };

  std::string_view name_of(std::uint32_t parameter) const {
    return program_[op_->parameters[parameter].name];
  }
  bool is_run(PatternId item) const { return program_.patterns[item].kind == PatternKind::star; }

  bool choose_operator() {
    if (pattern_.op != no_index) {
      op_ = &context_.operators.declared(pattern_.op);
      return static_cast<bool>(form_ = context_.operators.form(*op_, main_region));
    }
    constexpr int most_tries = 60;
    const Generator::Mark mark = generator_.mark();
    for (int attempt = 0; pattern_.operator_pattern != no_index && attempt < most_tries;
         ++attempt) {
      const Choices::Scope scope(choices_, no_index - 1, attempt > 0);
      Operator& drawn = context_.operators.declared(choices_.below(program_.operators.size()));
      const Value chosen = generator_.conform(pattern_.operator_pattern, Value::of(&drawn));
      if (chosen.is(Value::Kind::op)) {
        op_ = &chosen.as_operator();
        form_ = context_.operators.form(*op_, main_region);
        if (form_ && !form_->constant && !op_->declaration->is_borrowed && takes_items() &&
            generator_.settle())
          return true;
      }
      generator_.undo(mark);
    }
    return false;
  }

  std::size_t required_inputs() const {
    std::size_t count = op_->input_count;
    while (count > 0 && op_->newest.placements[count - 1].optional) --count;
    return count;
  }
  bool takes_items() const {
    const std::size_t runs = std::count_if(items_.begin(), items_.end(),
                                           [this](PatternId item) { return is_run(item); });
    const std::size_t singles = items_.size() - runs;
    return (singles == 0 || op_->parameter_at(singles - 1) != no_index) &&
           (runs > 0 || singles >= required_inputs());
  }

  // Shares out the inputs among the items, and puts all arguments in the order of their proposals.
  bool plan() {
    std::vector<std::size_t> runs;
    for (const PatternId item : items_) {
      if (is_run(item)) runs.push_back(steps_.size());
      steps_.push_back({.pattern = item, .count = is_run(item) ? 0U : 1U, .is_run = is_run(item)});
    }
    if (steps_.size() == 2 && runs.empty() && pattern_.commutes && form_->commutative &&
        choices_.one_in(2)) {
      std::swap(steps_[0], steps_[1]);
    }
    const std::size_t singles = steps_.size() - runs.size();
    const bool is_variadic = op_->parameter_at(op_->input_count) != no_index;
    const std::size_t least = std::max(singles, required_inputs());
    const std::size_t most =
        is_variadic ? least + 2 : std::max<std::size_t>(least, op_->input_count);
    input_count_ = runs.empty() ? singles : least + choices_.below(most - least + 1);
    for (std::size_t i = singles; i < input_count_; ++i) ++steps_[choices_.pick(runs)].count;
    std::uint64_t given = 0;
    std::size_t position = 0;
    for (Step& step : steps_) {
      step.position = std::exchange(position, position + step.count);
      step.parameter = op_->parameter_at(std::min(step.position, input_count_ - 1));
    }
    for (std::size_t i = 0; i < input_count_; ++i) {
      if (op_->parameter_at(i) == no_index) return false;
      given |= std::uint64_t{1} << op_->parameter_at(i);
    }
    for (const NamedOperand& named : part(program_.named_operands, pattern_.named)) {
      const std::uint32_t parameter =
          context_.operators.parameter_named(*op_, program_[named.name]);
      if (parameter == no_index) return false;
      steps_.push_back({named.pattern, parameter, parameter});
      given |= std::uint64_t{1} << parameter;
    }
    for (std::uint32_t i = 0; i < op_->parameters.size(); ++i) {
      if ((given >> i & 1) != 0) continue;
      const bool is_open = i >= op_->input_count && pattern_.other_attributes != no_index &&
                           form_.placements[i].kind != Placement::Kind::missing &&
                           op_->newest.placements[i].kind != Placement::Kind::missing;
      steps_.push_back({.parameter = i, .position = i, .is_absent = !is_open});
    }
    order_steps();
    return true;
  }

  // Where the operator has no order of its own, what is free is made to fit what is not.
  void order_steps() {
    const Proposer proposer(context_, generator_.subject_.samples, generator_.dice_, *op_, {});
    std::vector<std::pair<std::size_t, Step>> ordered;
    for (const Step& step : steps_) {
      const bool is_input = step.parameter < op_->input_count;
      const bool is_rigid = is_input && generator_.is_rigid(step.pattern);
      const bool is_symmetric = is_input && !proposer.has_function() && form_->broadcasting;
      const std::size_t turn =
          step.parameter == no_index || is_symmetric ? 0 : proposer.turn(step.parameter);
      ordered.emplace_back(4 * turn + (is_rigid ? 0 : has_contents(step.pattern) ? 2 : 1), step);
    }
    std::stable_sort(ordered.begin(), ordered.end(),
                     [](const auto& a, const auto& b) { return a.first < b.first; });
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      steps_[i] = ordered[i].second;
      if (ordered[i].first % 4 == 0) costly_steps_ = i + 1;
    }
  }
  bool has_contents(PatternId id) const {
    if (id == no_index) return false;
    const Pattern& pattern = program_.patterns[id];
    if (pattern.kind == PatternKind::argument) return has_contents(generator_.children(pattern)[0]);
    return pattern.kind == PatternKind::literal || pattern.kind == PatternKind::scalar ||
           pattern.kind == PatternKind::splat;
  }

  bool take(std::size_t index, Draft& draft) {
    const Step& step = steps_[index];
    const Choices::Scope scope(choices_, mix(step.pattern, step.parameter));
    if (step.is_absent) {
      draft.proposer.tell(step.parameter, Value::none());
      return true;
    }
    if (!step.is_run) {
      return step.parameter < op_->input_count
                 ? take_input(step.pattern, step.position, draft)
                 : take_attribute(step.pattern, step.parameter, draft);
    }
    const auto parts = generator_.children(program_.patterns[step.pattern]);
    const auto take_member = [&](std::size_t i) {
      return take_input(parts.size() > 1 ? parts[1] : no_index, step.position + i, draft);
    };
    return generator_.for_members(step.count, take_member) &&
           generator_.match(
               parts[0],
               context_.list(view(draft.call.inputs).subspan(step.position, step.count))) &&
           generator_.settle();
  }

  // Nothing if the argument is left to its default. Its plain value is unset if there is none.
  std::optional<Proposal> propose(PatternId pattern, std::uint32_t parameter, Draft& draft) {
    constexpr int most_tries = 6;
    const Placement& placement = op_->newest.placements[parameter];
    const bool may_lack = pattern == no_index || program_.patterns[pattern].accepts_absence;
    Proposal proposal;
    for (int attempt = 0; attempt < most_tries; ++attempt) {
      proposal = draft.proposer.propose(parameter);
      if (!proposal.plain.is_none() || may_lack) return proposal;
      if (placement.default_value != no_index && !generator_.is_rigid(pattern) &&
          (choices_.below(3) < 2 || attempt == most_tries - 1)) {
        draft.defaulted.emplace_back(pattern, parameter);
        draft.proposer.tell(parameter, Value::none());
        return std::nullopt;
      }
    }
    return proposal;
  }

  bool take_input(PatternId pattern, std::size_t position, Draft& draft) {
    const std::uint32_t parameter = op_->parameter_at(position);
    const std::optional<Proposal> proposal = propose(pattern, parameter, draft);
    if (!proposal) return true;
    if (!proposal->shape && !is_made(proposal->plain)) return false;
    const bool is_input = form_.placements[parameter].kind == Placement::Kind::input;
    const Placement& placement = (is_input ? form_ : op_->newest).placements[parameter];
    Wish wish{*proposal, DType::unknown, placement.types, false, form_->broadcasting};
    const std::uint32_t variable = op_->newest.placements[parameter].type_variable;
    const bool is_untyped = variable == no_index && placement.types == any_type;
    const auto results = part(program_.results, op_->newest->results);
    if (is_untyped ||
        (variable != no_index && !results.empty() && results[0].type_variable == variable)) {
      wish.dtype = wish_.dtype;
      if (!is_untyped) wish.allowed &= wish_.allowed;
    }
    for (std::size_t i = 0; i < draft.call.inputs.size(); ++i) {
      const Tensor* other = generator_.sample(draft.call.inputs[i]);
      if (other == nullptr) continue;
      wish.is_firm = true;
      if ((variable != no_index || is_untyped) &&
          op_->newest.placements[op_->parameter_at(i)].type_variable == variable) {
        wish.dtype = other->dtype();
        if (!is_untyped) wish.allowed &= type_bit(other->dtype());
      }
    }
    const Value value = generator_.operand(pattern, std::move(wish));
    const Tensor* tensor = generator_.sample(value);
    if (tensor == nullptr && !value.is_none()) return false;
    if (draft.call.inputs.size() <= position) draft.call.inputs.resize(position + 1, Value::none());
    draft.call.inputs[position] = value;
    draft.proposer.tell(parameter, tensor != nullptr ? Value::of(tensor) : value);
    return true;
  }

  bool take_attribute(PatternId pattern, std::uint32_t parameter, Draft& draft) {
    const std::optional<Proposal> proposal = propose(pattern, parameter, draft);
    if (!proposal) return true;
    Value value = proposal->plain;
    if (pattern != no_index) {
      value = generator_.conform(pattern, value);
    } else if (const Pattern& rest = program_.patterns[pattern_.other_attributes];
               rest.kind == PatternKind::variable && generator_.bindings_->has(rest.value)) {
      value = attribute_named((*generator_.bindings_)[rest.value], name_of(parameter))
                  .value_or(Value::none());
    }
    if (!is_made(value) || !generator_.settle()) return false;
    value = generator_.concrete(value);
    if (const Tensor* tensor = generator_.sample(value)) value = Value::of(tensor);
    draft.call.set({parameter, name_of(parameter), value});
    draft.proposer.tell(parameter, value);
    if (pattern == no_index && !value.is_none())
      draft.other_attributes.insert(draft.other_attributes.end(),
                                    {Value::text(name_of(parameter)), value});
    return true;
  }

  std::uint32_t result_count(Draft& draft) {
    const auto declared = part(program_.results, form_->results);
    std::uint32_t count = draft.proposer.result_count();
    if (count == 0 && !declared.empty())
      count = 1 + choices_.below(declared.back().variadic ? 3 : declared.size());
    if (demands_.results != no_index) {
      const auto names = generator_.children(program_.patterns[demands_.results]).subspan(1);
      count = std::max<std::uint32_t>(
          count,
          std::count_if(names.begin(), names.end(), [this](PatternId id) { return !is_run(id); }));
    }
    return possible_results(context_, *op_, count);
  }

  Value build(Draft& draft) {
    draft.call.result_count = result_count(draft);
    Values results;
    try {
      const Scoped building(context_.computes, false);
      results = invoke(context_, draft.call);
    } catch (const Refusal&) {
      return {};
    } catch (const Error&) {
      return {};
    }
    if (results.empty() || !results.front().is_graph()) return {};
    const NodeId node = context_.graph[results.front().id()].producer;
    if (!compute(node)) return {};
    const Tensor::Shape shape = generator_.sample(results.front())->shape();
    if (wish_.is_firm && wish_.proposal.shape && choices_.below(4) > 0 &&
        !std::equal(shape.begin(), shape.end(), wish_.proposal.shape->begin(),
                    wish_.proposal.shape->end())) {
      return {};
    }
    for (const auto& [pattern, parameter] : draft.defaulted) {
      const Value usual = named_of(context_, node, name_of(parameter), false);
      if (usual.is_none() || usual.is_unknown() || !generator_.match(pattern, usual)) return {};
    }
    if (pattern_.other_attributes != no_index) {
      generator_.conform(pattern_.other_attributes,
                         Value::list(context_.list(view(draft.other_attributes)).items(),
                                     Value::Kind::attributes));
    }
    for (const Value result : results) generator_.spare_results_.push_back(result.id());
    return demands_.results == no_index ? results.front() : name_results(results);
  }

  bool compute(NodeId node) {
    SmallVector<Tensor, 4> operands, tensors(context_.graph[node].result_count);
    for (const ValueId id : context_.graph.operands(node)) {
      const Tensor* tensor = generator_.sample(Value::of(id));
      if (tensor == nullptr && id != ValueId::none) return false;
      operands.push_back(tensor != nullptr ? *tensor : Tensor());
    }
    if (!compute_node(context_, node, view(operands), {tensors.data(), tensors.size()}))
      return false;
    for (std::uint32_t i = 0; i < tensors.size(); ++i)
      generator_.samples_[context_.graph.result(node, i)] = tensors[i];
    return true;
  }

  // The pattern stands for the first result that has a name.
  Value name_results(const Values& results) {
    Pattern names = program_.patterns[demands_.results];
    ++names.children.first, --names.children.count;
    generator_.conform_list(names, context_.list(view(results)));
    const auto items = generator_.children(names);
    for (std::size_t i = 0; i < std::min(items.size(), results.size()); ++i) {
      if (program_.patterns[items[i]].kind != PatternKind::any) return results[i];
    }
    return results.front();
  }

  Generator& generator_;
  Context& context_;
  const Program& program_;
  Choices& choices_;
  const Generator::Demands& demands_;
  const Wish& wish_;
  std::span<const PatternId> items_;
  const NodePattern& pattern_;
  Operator* op_ = nullptr;
  Form form_;
  std::vector<Step> steps_;
  std::size_t input_count_ = 0, costly_steps_ = 0;
};

Value Generator::node(const Demands& demands, const Wish& wish, const Accept& accept) {
  constexpr int most_tries = 3;
  const Mark start = mark();
  for (int attempt = 0; attempt < most_tries && tries_ < most_tries_; ++attempt) {
    const Choices::Scope scope(choices_, demands.node, attempt > 0);
    // A wished shape may lead nowhere, so it is dropped now and then if nothing depends on it.
    Wish own = wish;
    if (!wish.is_firm && choices_.one_in(4)) own.proposal.shape.reset();
    const Value value = NodeMaker(*this, demands, own).make(accept);
    if (is_made(value)) return value;
    undo(start);
  }
  return {};
}

}  // namespace graft::check
