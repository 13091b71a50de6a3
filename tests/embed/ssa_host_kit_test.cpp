// The host kit, on adapters of the SSA example that each get one thing wrong.
#include <doctest/doctest.h>

#include <memory>
#include <ostream>
#include <utility>

#include <graft/host_kit.hpp>

#include "ssa_support.hpp"

namespace graft::ssa_tests {
namespace {

// A copy shares the function.
struct Shared {
  std::shared_ptr<ssa::Function> function;
};
struct Sound : Shared, ssa::Adapter {
  explicit Sound(const std::shared_ptr<ssa::Function>& shared) : Shared{shared}, Adapter(*shared) {}

  ssa::Instruction& instruction(NodeId node) { return *places_[index_of(node)].instruction; }
  void move(NodeId node, ssa::Block& block, std::list<ssa::Instruction>::iterator next) {
    Place& place = places_[index_of(node)];
    block.code.splice(next, std::exchange(place.block, &block)->code, place.instruction);
  }
};

const std::string head = "function %p:ptr %q:ptr %a:i32\nentry:\n";

template <class Adapter>
HostSample sample_of(const std::string& text) {
  return {.open =
              [text] {
                return std::make_unique<Adapter>(std::make_shared<ssa::Function>(ssa::parse(text)));
              },
          .reopen =
              [](Host& edited) {
                return std::make_unique<Adapter>(static_cast<Adapter&>(edited).function);
              },
          .copy =
              [](const Host& host) {
                return std::make_unique<Adapter>(static_cast<const Adapter&>(host));
              }};
}

std::string first_fault(const HostSample& sample, const Pack& pack = peepholes()) {
  const std::vector<std::string> faults = check_host(sample, pack);
  return faults.empty() ? "" : faults.front();
}

template <class Adapter>
std::string first_fault(const std::string& body, const Pack& pack = peepholes()) {
  return first_fault(sample_of<Adapter>(head + body), pack);
}

std::string behaviour_of(Host& host) { return behaviour(*static_cast<Sound&>(host).function); }

const std::string narrowing =
    "Store %q %a\n Jump next\n next:\n Store %p %a\n %w:i64 = Load %p\n %n:i32 = Convert %w\n"
    "Store %q %n\n Return %n";

TEST_CASE("the SSA example's adapter passes the host kit") {
  for (std::uint32_t seed = 0; seed < 60; ++seed) {
    HostSample sample = sample_of<Sound>(random_function(seed));
    sample.run = behaviour_of;
    const std::string fault = first_fault(sample);
    CAPTURE(seed);
    if (!fault.starts_with("no rule fires")) CHECK(fault == "");
  }
}

struct MarksEffects : Sound {
  explicit MarksEffects(const std::shared_ptr<ssa::Function>& shared) : Sound(shared) {
    mark_loads_and_calls(graph());
  }
};

TEST_CASE("the host kit finds an effect that only the adapter knows of, on a node made anew") {
  const Pack pack = Pack::compile(dialect_without({"reads "}), {"test.rule", R"(
    rule check {
      match   Store(p, v) where v is not _ + _
      rewrite Store(p, v + Load(p, type=i32) * 0)
    }
  )"});
  CHECK(first_fault<MarksEffects>("Store %p %a\n Return %a", pack) ==
        "after rewrite 1 (check): Load '%t3' writes in the IR, but not in the engine's index: its "
        "declaration lacks 'writes'");
}

TEST_CASE("the host kit finds an effect that nothing mentions, by running the program") {
  HostSample sample = sample_of<Sound>(
      head + "%x:i32 = Load %p\n Store %q %a\n %y:i32 = Load %p\n %z:i32 = Sub %x %y\n Return %z");
  sample.run = behaviour_of;
  CHECK(first_fault(sample, Pack::load(dialect_without({"reads "}), "examples/ssa/rules")) ==
        "after rewrite 1 (duplicates): the program runs differently, so the rule is wrong, or an "
        "operator's declaration lacks 'reads' or 'writes'");
}

// In this IR a load is volatile if its name says so, and a new load's name never does.
struct DropsVolatile : Sound {
  explicit DropsVolatile(const std::shared_ptr<ssa::Function>& shared) : Sound(shared) {
    for (const NodeId node : graph()[RegionId{0}].nodes) {
      if (instruction(node).name == "%volatile") graph().set_has_effects(node);
    }
  }
};

TEST_CASE("the host kit finds an effect that a rebuilt node loses") {
  const Pack pack = Pack::compile(
      dialect(),
      {"test.rule", "rule r { match Load(Offset(p, 0), type=T) rewrite Load(p, type=T) }"});
  CHECK(first_fault<DropsVolatile>("%o:ptr = Offset %p 0:i64\n %volatile:i32 = Load %o\n Return %a",
                                   pack) ==
        "after rewrite 1 (r): Load '%t4' no longer writes in the IR, though the node that it was "
        "rebuilt from did");
}

struct InsertsFirst : Sound {
  using Sound::Sound;
  void create_node(NodeId node, const Origin& origin) override {
    Sound::create_node(node, origin);
    ssa::Block& block = *places_[index_of(node)].block;
    move(node, block, block.code.begin());
  }
};

struct InsertsInEntry : Sound {
  using Sound::Sound;
  void create_node(NodeId node, const Origin& origin) override {
    Sound::create_node(node, origin);
    move(node, function->blocks.front(), std::prev(function->blocks.front().code.end()));
  }
};

TEST_CASE("the host kit finds reads and writes in another order or block") {
  CHECK(first_fault<Sound>(narrowing) == "");
  CHECK(first_fault<InsertsFirst>(narrowing) ==
        "after rewrite 1 (narrow_load): Load '%t8' reads in another order in the IR than in the "
        "engine's index");
  CHECK(first_fault<InsertsFirst>("Store %q %a\n %x:i32 = Call put %p %a\n Return %x") ==
        "after rewrite 1 (inline_put): Store 'Store_0 in entry' writes in another order in the IR "
        "than in the engine's index");
  CHECK(first_fault<InsertsInEntry>(narrowing) ==
        "after rewrite 1 (narrow_load): Load '%t8' is in another block in the IR than in the "
        "engine's index");
}

TEST_CASE("the host kit finds a use that its definition does not dominate") {
  const std::string body =
      "Jump next\n next:\n %x:i32 = Load %p\n %y:i32 = Mul %x 2:i32\n Return %y";
  const std::string fault =
      "after rewrite 1 (multiply_by_shifting): '%t5' uses '%x', whose definition does not dominate "
      "it";
  CHECK(first_fault<InsertsFirst>(body) == fault);
  CHECK(first_fault<InsertsInEntry>(body) == fault);
}

const std::string loop =
    "Jump loop\n loop:\n %i:i32 = Phi %a entry %j loop\n %j:i32 = Mul %i 2:i32\n Store %p %j\n"
    "Jump loop";

// The nodes of `loop` are the jump, the phi, the product, the store and the jump.
std::string fault_of_damaged_loop(void (*damage)(Graph&)) {
  HostSample sample = sample_of<Sound>(head + loop);
  sample.open = [open = sample.open, damage] {
    std::unique_ptr<Host> host = open();
    damage(host->graph());
    return host;
  };
  return first_fault(sample);
}

TEST_CASE("the host kit finds an ill-formed index") {
  const auto skip_phi = [](Graph& graph) {
    graph.set_operand(NodeId{2}, 0, graph.result(NodeId{2}));
  };
  CHECK(fault_of_damaged_loop(skip_phi) ==
        "before any rewrite: '%j' passes through no phi or block argument, and lies on a cycle");
  CHECK(fault_of_damaged_loop([](Graph& graph) { graph.set_block(NodeId{2}, BlockId::none); }) ==
        "before any rewrite: '%j' is in none of its region's blocks");
  CHECK(fault_of_damaged_loop([](Graph& graph) { graph.set_block(NodeId{0}, BlockId{1}); }) ==
        "before any rewrite: the phi '%i' is not at the start of its block");
  CHECK(fault_of_damaged_loop([](Graph& graph) { graph.add_edge(BlockId{1}, BlockId{2}); }) ==
        "before any rewrite: an edge from block 1 leads out of its region");
}

struct SkipsPhis : Sound {
  using Sound::Sound;
  void replace(ValueId from, ValueId to) override {
    Sound::replace(from, to);
    instruction(NodeId{1}).operands.back() = &function->parameters.back();
  }
};

TEST_CASE("the host kit follows loops") {
  CHECK(first_fault<Sound>(loop) == "");
  CHECK(
      first_fault<SkipsPhis>(loop) ==
      "after rewrite 1 (multiply_by_shifting): Phi '%i' is missing from the IR, or differs there");
}

TEST_CASE("the host kit finds a rule that adds an edge") {
  const Pack pack = Pack::compile(dialect(), {"test.rule", R"(
    rule thread { match Jump(to="middle") rewrite Jump(to="last") }
  )"});
  CHECK(
      first_fault<Sound>("Jump middle\n middle:\n Jump last\n last:\n Return %a", pack) ==
      "after rewrite 1 (thread): the IR has an edge between blocks that the engine's index lacks");
}

struct ClaimsToOwn : Sound {
  using Sound::Sound;
  bool copies_own_their_ir() const override { return true; }
};

TEST_CASE("the host kit finds a copy that claims to own its IR") {
  HostSample sample = sample_of<ClaimsToOwn>(head + loop);
  CHECK(first_fault(sample) ==
        "copies_own_their_ir() is true, but rewriting a copy changed the original's IR");
  sample.copy = nullptr;
  CHECK(first_fault(sample) == "copies_own_their_ir() is true, so the sample needs `copy`");
}

struct TakesTypeOfOperand : Sound {
  using Sound::Sound;
  void create_node(NodeId node, const Origin& origin) override {
    Sound::create_node(node, origin);
    instruction(node).type = instruction(node).operands.front()->type;
  }
};

// It stands for an IR in which a new value has no type until someone sets it.
struct LeavesNewValuesUntyped : Sound {
  explicit LeavesNewValuesUntyped(const std::shared_ptr<ssa::Function>& shared) : Sound(shared) {
    for (const NodeId node : graph()[RegionId{0}].nodes) {
      if (instruction(node).name.starts_with("%t")) graph().set_type(graph().result(node), {});
    }
  }
};

TEST_CASE("the host kit finds types that are wrong or lost") {
  const std::string body = "%d:i32 = Sub %a 1:i32\n %z:bool = Cmp %d eq 0:i32\n Return %z";
  const Pack pack = Pack::compile(dialect(), {"test.rule", R"(
    rule r { match Cmp(a - b, 0, predicate="eq") rewrite Cmp(a, b, predicate="eq") }
  )"});
  CHECK(first_fault<TakesTypeOfOperand>(body, pack) ==
        "after rewrite 1 (r): Cmp '%t4' gives i32[] in the IR, but bool[] in the engine's index");
  CHECK(first_fault<LeavesNewValuesUntyped>(body, pack) ==
        "after rewrite 1 (r): Cmp '%t4' has lost its type in the IR");
}

}  // namespace
}  // namespace graft::ssa_tests
