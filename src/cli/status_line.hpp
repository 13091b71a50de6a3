// Shows on a terminal what a long job is doing.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/activity.hpp"

namespace graft::cli {

/// While it lives, the activities of its thread show on standard error from the first second on.
class StatusLine {
 public:
  StatusLine();
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine();

 private:
  void update_until_stopped();

  Activity::Watch watch_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool is_stopped_ = false;
  std::thread updater_;
};

}  // namespace graft::cli
