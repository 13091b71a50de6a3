// Histories in words.
#include <algorithm>

#include <fmt/format.h>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "base/report.hpp"
#include "base/text.hpp"
#include "provenance/history.hpp"
#include "provenance/words.hpp"

namespace graft {
namespace {

using State = Provenance::State;

class Storyteller {
 public:
  Storyteller(const State& state, bool colour)
      : state_(state), history_(state.history), colour_(colour) {}

  void tell_tree(std::uint32_t record) {
    postponed_.assign(1, record);
    for (std::size_t i = 0; i < postponed_.size(); ++i) {
      if (i > 0 && told_.contains(postponed_[i])) continue;
      if (i > 0) out_ += '\n';
      for (stack_.push_back({.record = postponed_[i]}); !stack_.empty();) {
        const Item item = std::move(stack_.back());
        stack_.pop_back();
        tell(item);
      }
    }
  }

  void tell_fate(std::uint32_t first) {
    std::vector<std::uint32_t> queue{first};
    boost::unordered_flat_set<std::uint32_t> seen{first}, steps;
    for (std::size_t i = 0; i < queue.size(); ++i) {
      const std::uint32_t entity = queue[i], step = state_.removed_at[entity];
      if (step == no_index) {
        out_ += fmt::format("{} is in the result{}.\n", title(entity), outputs(entity));
        continue;
      }
      out_ += fmt::format("{} was removed by {}", title(entity), pass(step));
      if (!state_.was_replaced[entity]) {
        out_ += ", since nothing used it any more.\n";
      } else if (!steps.insert(step).second) {
        out_ += " as well.\n";
      } else {
        std::vector<std::string> names;
        for (const std::uint32_t next : state_.successors(entity)) {
          names.push_back(title(next));
          if (seen.insert(next).second) queue.push_back(next);
        }
        out_ += fmt::format(", and became {}.\n", listed(names, "and"));
      }
    }
  }

  void skip_line() { out_ += out_.empty() ? "" : "\n"; }
  std::string take() { return std::move(out_); }

 private:
  // Deeper parts start again at the margin, so that the text grows no faster than the history.
  static constexpr std::size_t deepest = 16;

  /// A record, or a heading over `children`.
  struct Item {
    std::uint32_t record = no_index;
    std::string heading;
    std::vector<std::uint32_t> children;
    std::size_t depth = 0;
    bool is_last = true;
  };

  std::string title(std::uint32_t entity) const {
    const History::Entity& node = history_.entities[entity];
    return printable(history_.targets[node.target]) + ' ' +
           painted(Style::bold, ticked(history_[node.name]), colour_);
  }

  std::string outputs(std::uint32_t entity) const {
    std::vector<std::string> names;
    for (const History::Name output : history_.outputs_of(history_.entities[entity])) {
      if (output.count > 0) names.push_back(ticked(history_[output]));
    }
    return names.empty() ? "" : ", and gives " + listed(names, "and");
  }

  std::string pass(std::uint32_t step) const {
    const History::Pass& cause = state_.pass_of(step);
    const std::string place =
        cause.file.empty() ? cause.pack : fmt::format("{}:{}", cause.file, cause.line);
    return painted(Style::cyan, printable(cause.rule), colour_) +
           (place.empty() ? "" : " (" + printable(place) + ')');
  }

  void add_line(const Item& item, std::string_view text) {
    margins_.resize(item.depth + 1);
    if (item.depth > 0) {
      out_ += margins_[item.depth - 1] + (item.is_last ? "└─ " : "├─ ");
      margins_[item.depth] = margins_[item.depth - 1] + (item.is_last ? "   " : "│  ");
    }
    out_.append(text).push_back('\n');
  }

  void push(std::vector<Item>& children, std::size_t depth) {
    for (auto child = children.rbegin(); child != children.rend(); ++child) {
      child->depth = depth;
      child->is_last = child == children.rbegin();
      stack_.push_back(std::move(*child));
    }
  }

  // False if they are many, and were listed for another result of the same rewrite.
  bool add_sources(const State::Entry& entry, std::vector<std::uint32_t>& records) {
    const Slice run = entry.sources;
    const bool is_new = listed_.insert(std::uint64_t{run.first} << 32 | run.count).second;
    if (!is_new && run.count > 2) return false;
    const auto sources = state_.sources_of(entry);
    records.insert(records.end(), sources.begin(), sources.end());
    return true;
  }

  void add_stack_trace(std::uint32_t entity, const std::string& margin) {
    const std::uint32_t trace = history_.entities[entity].stack_trace;
    if (trace == no_index) return;
    const auto add = [&](std::string_view line) {
      out_ += margin + painted(Style::faint, line, colour_) + '\n';
    };
    const auto [first, is_new] = traces_.try_emplace(trace, entity);
    if (!is_new) {
      return add("same stack trace as " + ticked(history_[history_.entities[first->second].name]));
    }
    for (std::string_view rest = history_[history_.stack_traces[trace]]; !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      add(printable(line));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    }
  }

  // One heading for each run of rewrites by the same rule. `records` has the latest first.
  void add_replacements(std::span<const std::uint32_t> records, std::vector<Item>& children) {
    std::uint32_t last_pass = no_index;
    for (auto record = records.rbegin(); record != records.rend(); ++record) {
      const State::Entry& entry = state_.entries[*record];
      if (std::exchange(last_pass, history_.steps[entry.step].pass) !=
          history_.steps[entry.step].pass) {
        children.push_back({.heading = "by " + pass(entry.step) + ", it took the place of"});
      }
      if (add_sources(entry, children.back().children)) continue;
      children.push_back({.heading = "and of nodes that are listed for another result"});
      last_pass = no_index;
    }
    std::erase_if(children, [](const Item& item) {
      return item.heading.starts_with("by ") && item.children.empty();
    });
  }

  void tell(const Item& item) {
    std::vector<Item> children;
    if (item.record != no_index) {
      tell_record(item, children);
    } else {
      add_line(item, item.heading);
      for (const std::uint32_t record : item.children) children.push_back({.record = record});
    }
    push(children, item.depth + 1);
  }

  void tell_record(const Item& item, std::vector<Item>& children) {
    const std::uint32_t entity = state_.entries[item.record].entity;
    if (item.depth >= deepest && !told_.contains(item.record) &&
        state_.entries[item.record].step != no_index) {
      postponed_.push_back(item.record);
      return add_line(item, title(entity) + ", continued below");
    }
    std::vector<std::uint32_t> later;
    std::uint32_t record = item.record;
    for (; record != entity && told_.insert(record).second;
         record = state_.entries[record].earlier) {
      later.push_back(record);
    }
    const State::Entry& first = state_.entries[entity];
    const bool is_told = record != entity || !told_.insert(entity).second;
    if (is_told) {
      add_line(item, title(entity) + ", as above");
    } else if (first.step == no_index) {
      add_line(item, title(entity) + ", in the input");
      add_stack_trace(entity, margins_[item.depth] + (later.empty() ? "   " : "│  "));
    } else {
      std::vector<std::uint32_t> sources;
      if (first.earlier != no_index) sources.push_back(first.earlier);
      const bool is_listed = add_sources(first, sources);
      add_line(item, fmt::format("{}, made by {} from{}", title(entity), pass(first.step),
                                 is_listed ? "" : " the same nodes as its other results"));
      for (const std::uint32_t source : sources) children.push_back({.record = source});
    }
    add_replacements(later, children);
  }

  const State& state_;
  const History& history_;
  bool colour_;
  std::string out_;
  std::vector<Item> stack_;
  std::vector<std::string> margins_;  // by depth
  std::vector<std::uint32_t> postponed_;
  boost::unordered_flat_set<std::uint32_t> told_;
  boost::unordered_flat_set<std::uint64_t> listed_;
  boost::unordered_flat_map<std::uint32_t, std::uint32_t> traces_;  // who first showed each
};

[[noreturn]] void fail_unknown(const History& history, std::string_view name) {
  std::vector<std::string_view> names;
  for (const History::Entity& entity : history.entities) names.push_back(history[entity.name]);
  for (const History::Name output : history.outputs) names.push_back(history[output]);
  throw Error(Diagnostic{.message = fmt::format("no node or value was ever named `{}`", name),
                         .label = near_names(name, names)});
}

}  // namespace

std::string Provenance::Record::tree(bool colour) const {
  Storyteller teller(*state_, colour);
  teller.tell_tree(index_);
  return teller.take();
}

std::string Provenance::why(std::string_view name, bool colour) const {
  const std::vector<std::uint32_t> entities = entities_named(*state_, name);
  if (entities.empty()) fail_unknown(state_->history, name);
  Storyteller teller(*state_, colour);
  for (const std::uint32_t entity : entities) {
    teller.skip_line();
    teller.tell_fate(entity);
    teller.skip_line();
    teller.tell_tree(state_->latest[entity]);
  }
  return teller.take();
}

}  // namespace graft
