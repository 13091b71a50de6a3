// What rules say of themselves with `@lossy`, `@changes` and `@finite`.
#pragma once

#include <string>
#include <vector>

#include "check/sameness.hpp"

namespace graft::check {

struct Caveats {
  Leeway leeway;
  /// "'to_f16' is lossy: …". Rules that give the same reason share a sentence.
  std::vector<std::string> sentences() const;

  /// Adds those of the pack's rules that have this name.
  void add(const Pack& pack, std::string_view rule);

 private:
  void note(std::string_view rule, std::string predicate);

  struct Entry {
    std::string predicate;
    std::vector<std::string> rules;
  };
  std::vector<Entry> entries_;
};

}  // namespace graft::check
