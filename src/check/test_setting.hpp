// How a pack is run in a test, or in the search for a counterexample.
#pragma once

#include <graft/rewrite.hpp>
#include <optional>

#include "compile/compile.hpp"

namespace graft::check {

class TestSetting {
 public:
  /// `target` is what `target()` gives, unless it is empty.
  TestSetting(const Pack& pack, std::string_view target) {
    if (!target.empty()) target_ = open_target(pack.dialect(), target);
  }

  /// They point into this. Calls stay calls, since their definitions can be run as they are.
  RunOptions options() const {
    return {.print = [](std::string_view /*line*/) {},
            .target = target_ ? &*target_ : nullptr,
            .outlines = false};
  }

 private:
  std::optional<Pack> target_;
};

}  // namespace graft::check
