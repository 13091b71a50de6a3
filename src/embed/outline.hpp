// What a graph computes, apart from its ids, names and order.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include <graft/host.hpp>

namespace graft {

/// Gives equal structures equal numbers, across graphs.
using StructureNumbers = std::map<std::string, std::size_t>;

struct Outline {
  struct Operation {
    std::size_t count = 0;
    std::string description;
  };
  /// By structure number. Constants are left out, as hosts store them in different ways.
  std::map<std::size_t, Operation> operations;
  /// The structure number of each root region, which covers its outputs.
  std::vector<std::size_t> roots;
};

/// The host's graph must be well formed.
Outline outline(const Host& host, StructureNumbers& numbers);

}  // namespace graft
