#include <utility>

#include <graft/reload.hpp>

namespace graft {

ReloadablePack::ReloadablePack(Dialect dialect, std::string path_or_name, PackOptions options)
    : dialect_(std::move(dialect)),
      path_or_name_(std::move(path_or_name)),
      options_(std::move(options)),
      current_(Pack::load(dialect_, path_or_name_, options_)) {}

Pack ReloadablePack::current() const {
  const std::lock_guard lock(swapping_);
  return current_;
}

std::vector<Diagnostic> ReloadablePack::reload() {
  const std::lock_guard reloading(reloading_);
  try {
    Pack pack = Pack::load(dialect_, path_or_name_, options_);
    const std::lock_guard swapping(swapping_);
    std::swap(current_, pack);
    return {};
  } catch (const Error& error) {
    return error.diagnostics();
  }
}

}  // namespace graft
