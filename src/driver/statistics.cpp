// A job's statistics as tables and as JSON.
#include <algorithm>

#include <fmt/ranges.h>

#include <graft/job.hpp>

#include "base/text.hpp"
#include "provenance/words.hpp"

namespace graft {
namespace {

struct Column {
  std::string_view heading;
  int decimals = 0;
};

struct Row {
  std::string_view name;
  std::vector<double> cells;
};

struct Table {
  std::string_view subject;
  std::vector<Column> columns;
  std::vector<Row> rows;

  Row total() const {
    Row sum{"total", std::vector<double>(columns.size())};
    for (const Row& row : rows) {
      for (std::size_t i = 0; i < columns.size(); ++i) sum.cells[i] += row.cells[i];
    }
    return sum;
  }
  std::string cell(const Row& row, std::size_t column) const {
    return fmt::format("{:.{}f}", row.cells[column], columns[column].decimals);
  }
};

std::vector<Table> tables_of(const Statistics& statistics) {
  const auto real = [](std::uint64_t count) { return static_cast<double>(count); };
  Table operators{"operator", {{"before"}, {"after"}}};
  for (const Statistics::Operator& op : statistics.operators) {
    operators.rows.push_back({op.name, {real(op.before), real(op.after)}});
  }
  Table rules{"rule", {{"firings"}}};
  for (const RunResult::Firings& rule : statistics.rules) {
    rules.rows.push_back({rule.rule, {real(rule.count)}});
  }
  Table costs{"cost", {{"attempts"}, {"ms", 2}}};
  for (const RunResult::Cost& cost : statistics.costs) {
    costs.rows.push_back({cost.rule, {real(cost.attempts), cost.seconds * std::milli::den}});
  }
  Table phases{"phase", {{"ms", 2}}};
  for (const Statistics::Phase& phase : statistics.phases) {
    phases.rows.push_back({phase.name, {phase.milliseconds}});
  }
  return {std::move(operators), std::move(rules), std::move(costs), std::move(phases)};
}

}  // namespace

std::string render(const Statistics& statistics) {
  constexpr std::size_t widest = 60;
  const std::vector<Table> tables = tables_of(statistics);
  std::size_t width = 0;
  for (const Table& table : tables) {
    width = std::max(width, table.subject.size());
    for (const Row& row : table.rows) width = std::max(width, std::min(row.name.size(), widest));
  }
  std::string out;
  for (const Table& table : tables) {
    out += fmt::format("{}{:{}}", out.empty() ? "" : "\n", table.subject, width);
    for (const Column& column : table.columns) out += fmt::format(" {:>9}", column.heading);
    const auto add_row = [&](const Row& row) {
      out += fmt::format("\n{:{}}", printable(row.name), width);
      for (std::size_t i = 0; i < row.cells.size(); ++i) {
        out += fmt::format(" {:>9}", table.cell(row, i));
      }
    };
    for (const Row& row : table.rows) add_row(row);
    add_row(table.total());
    out += '\n';
  }
  return out;
}

std::string to_json(const Statistics& statistics) {
  std::vector<std::string> members, totals;
  for (const Table& table : tables_of(statistics)) {
    const auto cells_of = [&table](const Row& row) {
      std::vector<std::string> cells;
      for (std::size_t i = 0; i < row.cells.size(); ++i) {
        cells.push_back(fmt::format("\"{}\": {}", table.columns[i].heading, table.cell(row, i)));
      }
      return fmt::to_string(fmt::join(cells, ", "));
    };
    std::vector<std::string> rows;
    for (const Row& row : table.rows) {
      rows.push_back(fmt::format("\n  {{\"name\": {}, {}}}", json_string(row.name), cells_of(row)));
    }
    members.push_back(fmt::format("\"{}s\": [{}]", table.subject, fmt::join(rows, ",")));
    totals.push_back(fmt::format("\"{}s\": {{{}}}", table.subject, cells_of(table.total())));
  }
  return fmt::format("{{{},\n \"total\": {{{}}}}}\n", fmt::join(members, ",\n "),
                     fmt::join(totals, ", "));
}

}  // namespace graft
