// Every bound on input and work. docs/limits.md states them for users.
#pragma once

#include <cstddef>
#include <cstdint>

namespace graft::limits {

// Compiling.
inline constexpr std::size_t source_bytes = std::size_t{8} << 20;
inline constexpr int syntax_nesting = 200;
inline constexpr int chain_length = 1000;
inline constexpr std::size_t pattern_size = 100'000;
inline constexpr int import_depth = 64;
inline constexpr std::size_t imported_packs = 1000;
inline constexpr int expanded_nesting = 2000;
inline constexpr std::size_t routines =
    100;  // the ways in which one rule's patterns use themselves
inline constexpr std::size_t pack_pattern_size = 2'000'000;
inline constexpr std::size_t stages = 1000;
// A rule counts again for each stage and each pack that includes it.
inline constexpr std::size_t included_rules = 4'000'000;
inline constexpr std::size_t function_variables = 2000;
inline constexpr std::size_t function_parameters = 256;  // or those of a named pattern
inline constexpr std::size_t operator_parameters =
    64;  // NamedArguments::parameters has a bit for each
inline constexpr std::size_t operator_versions = 100;
inline constexpr std::size_t traits = 64;  // OperatorDeclaration::traits has a bit for each
inline constexpr std::size_t host_types = 1000;
// In an ordered graph, a later root is sought among so many users of a much used value, each way.
inline constexpr std::uint32_t nearby_roots = 32;
// Of the language server: JSON may spell each byte of a source as six.
inline constexpr std::size_t message_bytes = 8 * source_bytes;
inline constexpr std::uint32_t indices = 8;
inline constexpr std::size_t reported_errors = 100;

// One attempt of one rule at one node.
inline constexpr std::uint64_t backtracking_steps = 20'000'000;
inline constexpr std::uint64_t evaluation_steps = 20'000'000;
// After this many steps of trying them again, repeated patterns keep the first way that they match.
inline constexpr std::uint64_t retry_steps = 200'000;
inline constexpr int call_depth = 256;
inline constexpr int evaluation_depth = 3000;
inline constexpr std::size_t list_length = 4'000'000;
inline constexpr std::size_t scratch_bytes = std::size_t{256} << 20;
inline constexpr std::size_t string_bytes = std::size_t{32} << 20;
inline constexpr std::size_t built_nodes = 200'000;
inline constexpr std::uint64_t arithmetic_steps = 1'000'000'000;
inline constexpr std::uint64_t tensor_elements = 100'000'000;
// Each limit on tensors grows by this many times the most weights that one call has read.
inline constexpr std::size_t copies_of_a_weight = 32;

// A computed result may have this many bytes, or this many times those of its operands.
inline constexpr std::size_t small_result_bytes = std::size_t{64} << 10;
inline constexpr std::size_t result_growth = 4;
// An empty tensor is computed with only if its other sizes multiply to at most this.
inline constexpr std::int64_t empty_tensor_extent = std::int64_t{1} << 26;

// One stage may make this many rewrites, and this many more for each node and constant it starts
// with.
inline constexpr std::uint64_t rewrites = 100'000;
inline constexpr std::uint64_t rewrites_per_node = 20;
// The same for the values that it builds: results of nodes, and constants.
inline constexpr std::uint64_t created_values = 1'000'000;
inline constexpr std::uint64_t created_values_per_node = 100;
// Its new constants, apart from small ones and those that the size of the weights explains.
inline constexpr std::size_t created_constant_bytes = std::size_t{256} << 20;
// How many rewrites may follow from one another in one place.
inline constexpr std::uint32_t rewrite_generations = 20'000;
// The steps of all that follow from one built node, in a row or branching.
inline constexpr std::uint64_t generation_steps = 30'000'000;
// In this many of them, work on weights is free. The later ones of all places share one more
// budget of `generation_steps`, which grows with the graph.
inline constexpr std::uint32_t early_generations = 16;
inline constexpr std::uint64_t late_steps_per_node = 1000;

// Inlining stops after this many nodes, and this many more for each node of the model.
inline constexpr std::size_t inlined_nodes = 200'000;
inline constexpr std::size_t inlined_nodes_per_node = 20;

// Of a value with more axes the shape counts as unknown, and nothing is computed.
inline constexpr std::size_t rank = 256;
// The random elements of one run of a test.
inline constexpr std::size_t sample_elements = 4'000'000;

// Models.
inline constexpr int subgraph_nesting = 100;
inline constexpr std::size_t opset_imports = 1000;
inline constexpr std::size_t node_attributes = 65'535;  // Node::attribute_count has 16 bits
// Protobuf's own limit, which external data does not count against.
inline constexpr std::size_t model_bytes = (std::size_t{2} << 30) - 1;

}  // namespace graft::limits
