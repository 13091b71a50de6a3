// Finds the candidates for a further root among the users of a value.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <vector>

#include "interp/context.hpp"

namespace graft {

/// A large search is done once and kept, so that a value with very many users costs linear time.
/// It misses the nodes added since, until `clear`; the driver tries again after that.
class UserSearch {
 public:
  explicit UserSearch(Context& context) : context_(context) {}

  /// The next live candidate of the `climb` at Program::code[at], or none. `cursor` starts at 0.
  NodeId next(ValueId value, std::uint32_t at, std::uint32_t& cursor);
  void clear();

 private:
  struct Found {
    std::uint32_t first, end;  // in candidates_
    std::uint64_t edits;       // Context::edits when the search was made
    bool is_large;
  };
  Found search(ValueId value, std::uint32_t at);
  Found near_root(Found found) const;
  bool can_start(std::uint32_t at, NodeId node);

  Context& context_;
  boost::unordered_flat_map<std::uint64_t, Found> found_;
  std::vector<NodeId> candidates_;
};

}  // namespace graft
