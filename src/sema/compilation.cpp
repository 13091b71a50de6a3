#include "sema/compilation.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/format.h>
#include <boost/unordered/unordered_flat_set.hpp>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace graft::sema {
namespace {

constexpr std::size_t longest_chain = 32;

// A report quotes names, and a name can be as long as a file.
std::string shortened(std::string_view text) {
  constexpr std::size_t kept_at_each_end = 500;
  if (text.size() <= 3 * kept_at_each_end) return std::string(text);
  return fmt::format("{}…{}", text.substr(0, kept_at_each_end),
                     text.substr(text.size() - kept_at_each_end));
}

bool exports(const Module& module, const Module* other) {
  return std::find(module.exported.begin(), module.exported.end(), other) != module.exported.end();
}

// One file can be loaded both alone and as part of its folder.
bool is_same_place(Ref a, Ref b) {
  return a.range().begin == b.range().begin && a.tree().text == b.tree().text;
}

}  // namespace

Ref Compilation::add_source(SourceFile file, syntax::Start start, SourceRange import) {
  syntax::Tree& tree = trees_.emplace_back();
  tree.name = std::move(file.name);
  tree.text = std::move(file.text);
  syntax::parse(tree, start);
  const Source source{draft.add_text(tree.name), draft.add_text(tree.text)};
  tree.source = add(draft.sources, source);
  tree.offset = source.text.first;
  imports_.push_back(import);
  for (const syntax::SyntaxError& fault : tree.errors) {
    error({tree.source, fault.begin, fault.end}, no_index, fault.message, fault.label);
  }
  if (!tree.errors.empty()) {
    for (const syntax::Node& node : tree.nodes) {
      if (node.kind != Kind::broken || node.children.count == 0) continue;
      const syntax::Node& name = tree.nodes[node.children.first];
      broken_names_.insert(tree.text.substr(name.begin, name.end - name.begin));
    }
  }
  return Ref(tree);
}

const syntax::Tree* Compilation::tree_of(SourceRange range) const {
  const std::size_t index = range.source - library.prelude.sources.size();
  return index < trees_.size() ? &trees_[index] : nullptr;
}

Note Compilation::note(SourceRange range, std::string message) const {
  return {std::move(message), locator_.locate(draft.view(), range)};
}

void Compilation::report(std::vector<Report>& reports, SourceRange range, std::uint32_t frame,
                         Diagnostic diagnostic) {
  if (reports.size() > limits::reported_errors) return;
  diagnostic.message = shortened(diagnostic.message);
  diagnostic.label = shortened(diagnostic.label);
  const syntax::Tree* source = tree_of(range);
  const std::string file = source != nullptr ? source->name : "";
  if (!reported_.emplace(file, range.begin, range.end, diagnostic.message).second) return;
  diagnostic.location = locator_.locate(draft.view(), range);
  SourceRange outermost = range;
  for (; frame != no_index; frame = frames[frame].parent) {
    const Frame& link = frames[frame];
    outermost = link.call;
    if (diagnostic.notes.size() >= longest_chain && link.parent != no_index) continue;
    diagnostic.notes.push_back(
        note(link.call, fmt::format("'{}' is being compiled since it was called from '{}'",
                                    shortened(link.callee), shortened(link.caller))));
  }
  while (const syntax::Tree* tree = tree_of(outermost)) {
    outermost = imports_[tree->source - library.prelude.sources.size()];
    if (outermost.source == no_index) break;
    diagnostic.notes.push_back(note(
        outermost, fmt::format("'{}' is being compiled since it was imported here", tree->name)));
  }
  reports.push_back({range, std::move(diagnostic)});
}

void Compilation::error(SourceRange range, std::uint32_t frame, std::string message,
                        std::string label, std::vector<Note> notes) {
  report(errors_, range, frame,
         {Diagnostic::Severity::error, std::move(message), {}, std::move(label), std::move(notes)});
}

void Compilation::warn(SourceRange range, std::string message, std::string label,
                       std::vector<Note> notes) {
  report(
      warnings_, range, no_index,
      {Diagnostic::Severity::warning, std::move(message), {}, std::move(label), std::move(notes)});
}

void Compilation::duplicate(Ref name, std::string_view what, SourceRange first) {
  if (is_reported(name.range())) return;
  error(name.range(), no_index, fmt::format("{} '{}' is defined twice", what, spelled(name)), {},
        {note(first, "the first is here")});
}

bool Compilation::is_hopeless() const { return errors_.size() > limits::reported_errors; }

bool Compilation::is_reported(SourceRange range) const {
  return is_hopeless() || std::any_of(errors_.begin(), errors_.end(), [&](const Report& report) {
           return report.range.source == range.source && report.range.begin == range.begin &&
                  report.range.end == range.end;
         });
}

std::vector<Diagnostic> Compilation::finish() {
  std::vector<Report>& reports = has_errors() ? errors_ : warnings_;
  const bool has_more = reports.size() > limits::reported_errors;
  if (has_more) reports.pop_back();
  std::stable_sort(reports.begin(), reports.end(), [](const Report& a, const Report& b) {
    return std::pair(a.range.source, a.range.begin) < std::pair(b.range.source, b.range.begin);
  });
  std::vector<Diagnostic> diagnostics;
  diagnostics.reserve(reports.size() + 1);
  for (Report& entry : reports) diagnostics.push_back(std::move(entry.diagnostic));
  if (has_more) {
    diagnostics.push_back({Diagnostic::Severity::note,
                           fmt::format("only the first {} are shown", limits::reported_errors)});
  }
  if (has_errors()) throw Error(std::move(diagnostics));
  return diagnostics;
}

Definition* Compilation::find(const Site& site, Space space, Ref name) {
  const auto in = [&](const Module& module) -> Definition* {
    const auto& table = module.definitions[static_cast<std::size_t>(space)];
    if (table.empty()) return nullptr;
    const auto found = table.find(name.text());
    return found == table.end() ? nullptr : found->second;
  };
  Definition* best = in(*site.module);
  for (const Module* module :
       std::span(site.module->visible).first(best != nullptr ? 0 : site.module->visible.size())) {
    Definition* found = in(*module);
    if (found == nullptr) continue;
    if (best == nullptr || exports(*module, best->module)) {
      best = found;
    } else if (!exports(*best->module, module) && !is_reported(name.range()) &&
               !is_same_place(best->syntax, found->syntax)) {
      error(name.range(), site.frame,
            fmt::format("'{}' is defined in both '{}' and '{}'", name.text(), best->module->name,
                        module->name),
            "rename one, or define it in this pack",
            {note(declared_name(best->syntax).range(), "one is here"),
             note(declared_name(found->syntax).range(), "the other is here")});
    }
  }
  if (best != nullptr) refer(name, declared_name(best->syntax).range());
  return best;
}

void Compilation::add_visible_names(const Site& site, Space space, Names& names) const {
  const std::size_t first = names.size();
  const auto add_from = [&](const Module& module) {
    const auto& table = module.definitions[static_cast<std::size_t>(space)];
    if (names.size() + table.size() > most_candidates) return;
    for (const auto& entry : table) names.push_back(entry.first);
  };
  add_from(*site.module);
  for (const Module* module : site.module->visible) add_from(*module);
  std::sort(names.begin() + first, names.end());
}

bool Compilation::explains_absence(const Site& site, Ref name) const {
  return is_reported(name.range()) || site.module->lacks_import ||
         broken_names_.contains(name.text());
}

std::optional<std::uint32_t> Compilation::find_operator(std::string_view domain,
                                                        std::string_view name) const {
  Program tables;
  tables.text = draft.text;
  tables.operators = draft.operators;
  tables.operator_order = draft.operator_order;
  return tables.find_operator(domain, name);
}

std::optional<Literal> Compilation::named_literal(std::string_view name) const {
  using Limits = std::numeric_limits<double>;
  for (const HostType& type : draft.host_types) {
    if (text(type.name) == name)
      return Literal{.kind = Literal::Kind::host_type, .text = type.spelling};
  }
  if (name.size() < 2) return std::nullopt;
  if (name == "inf") return Literal{.kind = Literal::Kind::real, .real = Limits::infinity()};
  if (name == "nan") return Literal{.kind = Literal::Kind::real, .real = Limits::quiet_NaN()};
  if (const auto type = dtype_named(name)) return Literal{Literal::Kind::dtype, *type};
  return std::nullopt;
}

std::optional<std::uint32_t> Compilation::find_trait(std::string_view name) const {
  const auto* known = std::find(trait_names.begin(), trait_names.end(), name);
  if (known != trait_names.end()) return known - trait_names.begin();
  for (std::uint32_t i = 0; i < draft.traits.size(); ++i) {
    if (text(draft.traits[i]) == name) return trait_names.size() + i;
  }
  return std::nullopt;
}

std::optional<Ref> Module::annotation(Ref declaration, std::string_view name) const {
  for (auto [entry, end] = annotations.equal_range(declaration.text().data()); entry != end;
       ++entry) {
    if (entry->second[0].text() == name) return entry->second;
  }
  return std::nullopt;
}

Compilation::Descent::Descent(Compilation& compilation, SourceRange range, std::uint32_t frame)
    : depth_(compilation.depth_) {
  if (depth_ >= limits::expanded_nesting) compilation.too_deep(range, frame);
  ++depth_;
}

void Compilation::too_deep(SourceRange range, std::uint32_t frame) {
  error(range, frame,
        fmt::format("with its named patterns written out, this is nested more than {} levels deep",
                    limits::expanded_nesting));
  throw Abandoned{};
}

void add_missing(std::vector<Module*>& modules, const std::vector<Module*>& more) {
  boost::unordered_flat_set<const Module*> present(modules.begin(), modules.end());
  for (Module* module : more) {
    if (present.insert(module).second) modules.push_back(module);
  }
}

std::string suggestion(std::string_view word, const Names& candidates, std::string_view otherwise) {
  if (candidates.size() > most_candidates) return std::string(otherwise);
  const auto meant = closest(word, candidates);
  return meant && *meant != word ? fmt::format("did you mean '{}'?", *meant)
                                 : std::string(otherwise);
}

}  // namespace graft::sema
