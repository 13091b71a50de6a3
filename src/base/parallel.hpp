// Sharing independent tasks among the cores.
#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace graft {

/// Runs `task(i)` for each i below `count`, on up to `most_threads` threads. After an exception no
/// further task starts, and one of those thrown is passed on.
template <class Task>
void in_parallel(std::size_t count, std::size_t most_threads, Task task) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    try {
      for (std::size_t i = next++; i < count; i = next++) task(i);
    } catch (...) {
      next = count;
      throw;
    }
  };
  const auto threads =
      std::min<std::size_t>({count, most_threads, std::thread::hardware_concurrency()});
  std::vector<std::future<void>> helpers;
  // Where no thread can be started, `get` does the work.
  for (std::size_t i = 1; i < threads; ++i)
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace graft
