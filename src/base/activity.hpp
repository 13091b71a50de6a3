// What a thread is busy with, for a display of progress and for the report of a failed allocation.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <string>
#include <utility>

namespace graft {

/// A bad_alloc that says what was being done.
class OutOfMemory final : public std::bad_alloc {
 public:
  explicit OutOfMemory(const std::string& doing)
      : message_(std::make_shared<const std::string>("out of memory while " + doing)) {}
  const char* what() const noexcept override { return message_->c_str(); }

 private:
  std::shared_ptr<const std::string> message_;  // Copying an exception must not throw.
};

/// Runs `work`. If that runs out of memory, and no inner call has said where, `describe` says it.
template <class Describe, class Work>
decltype(auto) naming_memory_faults(Describe describe, Work work) {
  try {
    return work();
  } catch (const OutOfMemory&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw OutOfMemory(describe());
  }
}

/// A piece of work that may take long. It lasts as long as this object.
class Activity {
 public:
  /// Lets other threads see the activities of the thread that makes it.
  class Watch {
   public:
    Watch();
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();
    /// The outermost activity, and how far it has got. Empty if there is none.
    std::string describe() const;

   private:
    friend class Activity;
    mutable std::mutex mutex_;
    const Activity* shown_ = nullptr;
  };

  /// `doing` reads like "writing out.onnx", and `unit` names what `advance` counts.
  explicit Activity(std::string doing, const char* unit = "");
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity();

  /// With a total, progress is shown as a share of it.
  void expect(std::uint64_t count) { total_ += count; }
  /// Any thread may call it.
  void advance(std::uint64_t count) { done_.fetch_add(count, std::memory_order_relaxed); }
  template <class Work>
  decltype(auto) run(Work work) {
    return naming_memory_faults([this] { return doing_; }, std::move(work));
  }

 private:
  std::string doing_;
  const char* unit_;
  std::atomic<std::uint64_t> done_ = 0, total_ = 0;
};

}  // namespace graft
