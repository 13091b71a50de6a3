#include "cli/signals.hpp"

namespace graft::cli {
namespace {

volatile std::sig_atomic_t pending = 0;

void remember(int number) { pending = number; }

}  // namespace

DeferredSignals::DeferredSignals() {
  struct sigaction action {};
  action.sa_handler = remember;
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    sigaction(numbers[i], &action, &previous_[i]);
    if (previous_[i].sa_handler == SIG_IGN) sigaction(numbers[i], &previous_[i], nullptr);
  }
}

DeferredSignals::~DeferredSignals() {
  for (std::size_t i = 0; i < numbers.size(); ++i) sigaction(numbers[i], &previous_[i], nullptr);
  const int number = pending;
  pending = 0;
  if (number != 0) std::raise(number);
}

}  // namespace graft::cli
