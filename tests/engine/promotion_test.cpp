#include "interp/promotion.hpp"

#include <doctest/doctest.h>

#include <array>
#include <fstream>
#include <sstream>
#include <string>

namespace {

using namespace graft;
using Strength = PromotionOperand::Strength;

PromotionOperand operand(const std::string& text) {
  const std::size_t bracket = text.find('[');
  if (bracket != std::string::npos) {
    return {dtype_named(text.substr(0, bracket)).value(),
            text.ends_with("[]") ? Strength::scalar_tensor : Strength::tensor};
  }
  return {text == "true" ? DType::boolean
          : text == "1"  ? DType::i64
                         : DType::f32,
          Strength::number};
}

}  // namespace

TEST_CASE("every row of PyTorch's promotion table") {
  std::ifstream table("tests/engine/promotion.tsv");
  int rows = 0;
  for (std::string line; std::getline(table, line);) {
    if (line.starts_with('#') || line.starts_with("a\t")) continue;
    INFO(line);
    std::istringstream cells(line);
    std::string a, b, cell;
    cells >> a >> b;
    for (const Promotion kind :
         {Promotion::standard, Promotion::no_opmath, Promotion::int_to_float,
          Promotion::always_bool, Promotion::complex_to_float, Promotion::bool_to_long}) {
      cells >> cell;
      for (const auto& pair :
           {std::array{operand(a), operand(b)}, std::array{operand(b), operand(a)}}) {
        const PromotedTypes types = promote(common_dtype(pair), kind);
        CHECK(std::string(name(types.computation)).append("/").append(name(types.result)) == cell);
      }
    }
    ++rows;
  }
  CHECK(rows == 376);
}
