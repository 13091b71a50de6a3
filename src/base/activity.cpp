#include "base/activity.hpp"

#include <fmt/format.h>

namespace graft {
namespace {

thread_local Activity::Watch* watch = nullptr;

}  // namespace

Activity::Watch::Watch() { watch = this; }
Activity::Watch::~Watch() { watch = nullptr; }

std::string Activity::Watch::describe() const {
  const std::lock_guard lock(mutex_);
  if (shown_ == nullptr) return "";
  const std::uint64_t done = shown_->done_, total = shown_->total_;
  if (total > 0) return fmt::format("{}: {}%", shown_->doing_, 100 * done / total);
  return done > 0 ? fmt::format("{}: {} {}", shown_->doing_, done, shown_->unit_) : shown_->doing_;
}

Activity::Activity(std::string doing, const char* unit) : doing_(std::move(doing)), unit_(unit) {
  if (watch == nullptr) return;
  const std::lock_guard lock(watch->mutex_);
  if (watch->shown_ == nullptr) watch->shown_ = this;
}

Activity::~Activity() {
  if (watch == nullptr) return;
  const std::lock_guard lock(watch->mutex_);
  if (watch->shown_ == this) watch->shown_ = nullptr;
}

}  // namespace graft
