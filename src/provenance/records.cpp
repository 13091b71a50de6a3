// The records that follow from a history.
#include <algorithm>

#include <fmt/format.h>
#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include "base/hash.hpp"
#include "provenance/history.hpp"

namespace graft {
namespace {

using State = Provenance::State;
using Record = Provenance::Record;

// Goes through the steps in order, and checks each against what exists by then.
class Replay {
 public:
  explicit Replay(State& state)
      : state_(state), history_(state.history), own_hashes_(history_.entities.size()) {
    for (const History::Pass& pass : history_.passes) {
      pass_hashes_.push_back(hash_text(pass.rule) ^ pass.line);
    }
  }

  void run() {
    for (const History::Step& step : history_.steps) {
      for (const std::uint32_t entity : history_.part(step, History::create)) {
        state_.latest[entity] = no_index;
      }
    }
    for (std::uint32_t i = 0; i < history_.entities.size(); ++i) {
      const History::Entity& entity = history_.entities[i];
      own_hashes_[i] = hash_text(history_[entity.name]);
      boost::hash_combine(own_hashes_[i], entity.graph);
      state_.entries[i] = {.entity = i, .hash = own_hashes_[i]};
    }
    for (step_ = 0; step_ < history_.steps.size(); ++step_) replay();
  }

 private:
  std::span<const std::uint32_t> part(History::Part which) const {
    return history_.part(history_.steps[step_], which);
  }
  [[noreturn]] void fail(std::uint32_t entity, std::string_view fault) const {
    throw Error(fmt::format("rewrites[{}] names node {}, which {}", step_, entity, fault));
  }
  std::uint32_t existing(std::uint32_t entity) const {
    if (state_.latest[entity] == no_index) fail(entity, "is not created yet");
    if (state_.removed_at[entity] != no_index) fail(entity, "is already removed");
    return state_.latest[entity];
  }
  bool is_constant(std::uint32_t entity) const {
    return history_.entities[entity].target == History::constant_target;
  }

  // A constant that is read is named as it was made: those merged into it since have no part here.
  void gather_sources() {
    Sources all{{static_cast<std::uint32_t>(state_.sources.size()), 0}};
    const auto add = [&](std::uint32_t record) {
      state_.sources.push_back(record);
      ++all.run.count;
      boost::hash_combine(all.hash, state_.entries[record].hash);
    };
    for (const std::uint32_t entity : part(History::from)) add(existing(entity));
    for_nodes_ = all;
    for (const std::uint32_t entity : part(History::read)) {
      existing(entity);
      add(entity);
    }
    for_constants_ = all;
    const auto has_constant = [&](History::Part which) {
      return std::any_of(part(which).begin(), part(which).end(),
                         [&](std::uint32_t entity) { return is_constant(entity); });
    };
    // Then the host keeps constants as nodes.
    if (!has_constant(History::create) && !has_constant(History::replace)) for_nodes_ = all;
  }

  State::Entry make(std::uint32_t entity, std::uint32_t earlier, Record::Action action) const {
    const Sources& sources = is_constant(entity) ? for_constants_ : for_nodes_;
    State::Entry entry{entity, step_, earlier, sources.run, action, own_hashes_[entity]};
    boost::hash_combine(entry.hash, pass_hashes_[history_.steps[step_].pass]);
    boost::hash_combine(entry.hash, sources.hash);
    if (earlier != no_index) boost::hash_combine(entry.hash, state_.entries[earlier].hash);
    return entry;
  }

  void replay() {
    gather_sources();
    for (const std::uint32_t entity : part(History::create)) {
      if (state_.latest[entity] != no_index) fail(entity, "is created twice");
      const std::uint32_t original = history_.entities[entity].copy_of;
      const std::uint32_t earlier = original != no_index ? existing(original) : no_index;
      state_.entries[entity] = make(entity, earlier, Record::create);
      state_.latest[entity] = entity;
    }
    for (const std::uint32_t entity : part(History::replace)) {
      const std::uint32_t earlier = existing(entity);
      State::Entry& last = state_.entries[earlier];
      if (last.step == step_) {
        last.action = static_cast<Record::Action>(last.action | Record::replace);
      } else {
        state_.latest[entity] = static_cast<std::uint32_t>(state_.entries.size());
        state_.entries.push_back(make(entity, earlier, Record::replace));
      }
    }
    for (const std::uint32_t entity : part(History::remove)) {
      existing(entity);
      state_.removed_at[entity] = step_;
    }
    const auto note_replaced = [&](std::uint32_t entity) {
      if (entity != no_index && state_.removed_at[entity] == step_) {
        state_.was_replaced[entity] = true;
      }
    };
    for (const History::Part which : {History::from, History::read}) {
      if (part(History::replace).empty()) break;
      for (const std::uint32_t entity : part(which)) note_replaced(entity);
    }
    for (const std::uint32_t copy : part(History::create)) {
      note_replaced(history_.entities[copy].copy_of);
    }
  }

  struct Sources {
    Slice run;
    std::size_t hash = 0;
  };

  State& state_;
  const History& history_;
  std::vector<std::size_t> own_hashes_, pass_hashes_;
  std::uint32_t step_ = 0;
  Sources for_nodes_, for_constants_;
};

// Takes pairs for equal until one differs. Union-find keeps it from comparing any part twice.
class Comparison {
 public:
  Comparison(const State& a, const State& b) : a_(a), b_(b) {}

  bool equal(std::uint32_t first, std::uint32_t second) {
    for (pending_.emplace_back(first, second); !pending_.empty();) {
      const auto [left, right] = pending_.back();
      pending_.pop_back();
      if (!join({0, left, no_index}, {side(), right, no_index})) continue;
      const State::Entry &x = a_.entries[left], &y = b_.entries[right];
      if (!look_alike(x, y)) return false;
      if (x.earlier != no_index) pending_.emplace_back(x.earlier, y.earlier);
      if (!join({0, x.sources.first, x.sources.count},
                {side(), y.sources.first, y.sources.count})) {
        continue;
      }
      for (std::uint32_t i = 0; i < x.sources.count; ++i) {
        pending_.emplace_back(a_.sources_of(x)[i], b_.sources_of(y)[i]);
      }
    }
    return true;
  }

 private:
  // The side, then a record and no_index, or a run of sources.
  using Key = std::array<std::uint32_t, 3>;

  std::uint32_t side() const { return &a_ == &b_ ? 0 : 1; }

  Key leader(Key key) {
    for (auto up = parents_.find(key); up != parents_.end(); up = parents_.find(key)) {
      const auto further = parents_.find(up->second);
      if (further != parents_.end()) up->second = further->second;
      key = up->second;
    }
    return key;
  }
  bool join(Key x, Key y) {
    x = leader(x);
    y = leader(y);
    return x != y && parents_.emplace(x, y).second;
  }

  bool look_alike(const State::Entry& x, const State::Entry& y) const {
    const History::Entity &m = a_.history.entities[x.entity], &n = b_.history.entities[y.entity];
    if (x.hash != y.hash || x.action != y.action || x.sources.count != y.sources.count ||
        (x.earlier == no_index) != (y.earlier == no_index) || m.graph != n.graph ||
        a_.history[m.name] != b_.history[n.name] ||
        a_.history.targets[m.target] != b_.history.targets[n.target]) {
      return false;
    }
    if (x.action == Record::none) return true;
    const History::Pass &p = a_.pass_of(x.step), &q = b_.pass_of(y.step);
    return p.pack == q.pack && p.rule == q.rule && p.file == q.file && p.line == q.line;
  }

  const State &a_, &b_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> pending_;
  boost::unordered_flat_map<Key, Key> parents_;
};

std::string pass_text(const State& state, std::uint32_t step) {
  if (step == no_index) return {};
  const History::Pass& pass = state.pass_of(step);
  const std::string place = pass.file.empty() ? "" : fmt::format(" ({}:{})", pass.file, pass.line);
  return fmt::format("{}{}{}{}", pass.pack, pass.pack.empty() ? "" : ".", pass.rule, place);
}

std::vector<Record> latest_records(const std::shared_ptr<const State>& state,
                                   std::span<const std::uint32_t> entities) {
  std::vector<Record> records;
  records.reserve(entities.size());
  for (const std::uint32_t entity : entities) records.emplace_back(state, state->latest[entity]);
  return records;
}

const History::Entity& entity_at(const State& state, std::uint32_t record) {
  return state.history.entities[state.entries[record].entity];
}

}  // namespace

Provenance::State::State(History log)
    : history(std::move(log)),
      entries(history.entities.size()),
      latest(entries.size()),
      removed_at(entries.size(), no_index),
      was_replaced(entries.size()) {
  for (std::uint32_t i = 0; i < latest.size(); ++i) latest[i] = i;
  Replay(*this).run();
}

std::vector<std::uint32_t> Provenance::State::successors(std::uint32_t entity) const {
  if (!was_replaced[entity]) return {};
  const History::Step& step = history.steps[removed_at[entity]];
  const auto read = history.part(step, History::read);
  const bool was_read = std::find(read.begin(), read.end(), entity) != read.end();
  std::vector<std::uint32_t> found;
  for (const std::uint32_t made : history.part(step, History::create)) {
    const History::Entity& other = history.entities[made];
    if (other.copy_of == entity || (was_read && other.target == History::constant_target)) {
      found.push_back(made);
    }
  }
  const auto replacing = history.part(step, History::replace);
  if (found.empty()) found.assign(replacing.begin(), replacing.end());
  return found;
}

std::vector<std::uint32_t> entities_named(const Provenance::State& state, std::string_view name) {
  const History& history = state.history;
  const auto is_it = [&](History::Name other) { return !name.empty() && history[other] == name; };
  std::vector<std::uint32_t> found;
  for (std::uint32_t i = 0; i < history.entities.size(); ++i) {
    const auto outputs = history.outputs_of(history.entities[i]);
    if (is_it(history.entities[i].name) || std::any_of(outputs.begin(), outputs.end(), is_it)) {
      found.push_back(i);
    }
  }
  for (const History::FormerName& former : history.former_names) {
    if (is_it(former.name) && std::find(found.begin(), found.end(), former.entity) == found.end()) {
      found.push_back(former.entity);
    }
  }
  // A name passes from one to the next. Its last bearer, or else its first, tells of the others.
  const auto is_made = [&](std::uint32_t entity) { return state.entries[entity].step != no_index; };
  const auto is_gone = [&](std::uint32_t entity) { return state.removed_at[entity] != no_index; };
  if (std::any_of(found.begin(), found.end(), [&](auto i) { return is_made(i) && !is_gone(i); })) {
    std::erase_if(found, is_gone);
  } else if (!std::all_of(found.begin(), found.end(), is_made)) {
    std::erase_if(found, is_made);
  }
  return found;
}

std::vector<Record> Provenance::records() const {
  std::vector<std::uint32_t> present;
  for (std::uint32_t i = 0; i < state_->latest.size(); ++i) {
    if (state_->removed_at[i] == no_index) present.push_back(i);
  }
  return latest_records(state_, present);
}

std::vector<Record> Provenance::find(std::string_view name) const {
  return latest_records(state_, entities_named(*state_, name));
}

std::string_view Record::name() const { return state_->history[entity_at(*state_, index_).name]; }

std::string_view Record::target() const {
  return state_->history.targets[entity_at(*state_, index_).target];
}

std::uint32_t Record::graph_id() const { return entity_at(*state_, index_).graph; }

std::vector<std::string_view> Record::outputs() const {
  std::vector<std::string_view> names;
  for (const History::Name output : state_->history.outputs_of(entity_at(*state_, index_))) {
    names.push_back(state_->history[output]);
  }
  return names;
}

std::string Record::pass_name() const { return pass_text(*state_, state_->entries[index_].step); }

Record::Action Record::action() const { return state_->entries[index_].action; }

std::vector<Record> Record::from_node() const {
  const State::Entry& entry = state_->entries[index_];
  std::vector<Record> records;
  if (entry.earlier != no_index) records.emplace_back(state_, entry.earlier);
  for (const std::uint32_t source : state_->sources_of(entry)) records.emplace_back(state_, source);
  return records;
}

std::string_view Record::stack_trace() const {
  const std::uint32_t trace = entity_at(*state_, index_).stack_trace;
  return trace != no_index ? state_->history[state_->history.stack_traces[trace]] : "";
}

std::string Record::removed_by() const {
  return pass_text(*state_, state_->removed_at[state_->entries[index_].entity]);
}

std::vector<Record> Record::became() const {
  return latest_records(state_, state_->successors(state_->entries[index_].entity));
}

std::size_t Record::hash() const { return state_->entries[index_].hash; }

bool operator==(const Record& a, const Record& b) {
  return a.hash() == b.hash() && Comparison(*a.state_, *b.state_).equal(a.index_, b.index_);
}

}  // namespace graft
