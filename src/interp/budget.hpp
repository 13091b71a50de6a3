// The work and memory that one attempt has used, against the limits.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/limits.hpp"

namespace graft {

class Budget {
 public:
  /// Raises the limits on tensors, for a call that reads so much of the input's weights.
  void note_weights(std::size_t bytes) { largest_input_ = std::max(largest_input_, bytes); }
  std::size_t weight_allowance() const { return limits::copies_of_a_weight * largest_input_; }
  std::size_t tensor_byte_limit() const { return limits::scratch_bytes + weight_allowance(); }
  bool is_exhausted() const { return steps > limits::evaluation_steps; }

  /// What the attempt has cost so far, in steps. The first `allowance` of tensors is free.
  std::uint64_t work(std::size_t allowance) const {
    constexpr std::uint64_t bytes_per_step = 32, elements_per_step = 4, operations_per_step = 64;
    const auto charged = [&](std::uint64_t count) {
      return count > allowance ? count - allowance : 0;
    };
    return steps + arithmetic_steps / operations_per_step +
           std::max(charged(tensor_bytes_) / bytes_per_step,
                    charged(tensor_elements) / elements_per_step);
  }

  mutable std::uint64_t steps = 0;  // A failure takes some too, since a rule can go on after it.
  std::uint64_t arithmetic_steps = 0;
  std::uint64_t tensor_elements = 0;  // that computed calls have read and written
  std::uint64_t earlier_work = 0;     // of all matching at this root, and of attempts that are over

 protected:
  void renew() {
    earlier_work += work(weight_allowance());
    steps = arithmetic_steps = tensor_elements = tensor_bytes_ = 0;
  }
  /// The next step reports the limit, so that this failure keeps its own message.
  void charge_failure(std::uint64_t count) const {
    if (!is_exhausted()) steps = std::min(steps + count, limits::evaluation_steps);
  }

  std::size_t tensor_bytes_ = 0;

 private:
  std::size_t largest_input_ = 0;  // over the whole run
};

}  // namespace graft
