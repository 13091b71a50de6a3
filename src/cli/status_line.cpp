#include "cli/status_line.hpp"

#include <fmt/format.h>

#include <chrono>

#include "cli/terminal.hpp"

namespace graft::cli {

StatusLine::StatusLine() {
  if (is_terminal(stderr)) updater_ = std::thread([this] { update_until_stopped(); });
}

StatusLine::~StatusLine() {
  if (!updater_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
  }
  wake_.notify_one();
  updater_.join();
  show_status("");
}

void StatusLine::update_until_stopped() {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  for (auto pause = 1000ms; !wake_.wait_for(lock, pause, [this] { return is_stopped_; });
       pause = 200ms) {
    try {
      const std::string doing = watch_.describe();
      const auto seconds = (std::chrono::steady_clock::now() - start) / 1s;
      show_status(fmt::format("[{} s] {}", seconds, doing.empty() ? "working" : doing));
    } catch (const std::bad_alloc&) {
      return;  // The job itself will say so.
    }
  }
}

}  // namespace graft::cli
