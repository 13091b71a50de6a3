// Reductions and matrix products.
#include <array>
#include <string>

#include "onnx/shapes/site.hpp"

namespace graft::onnx {
namespace {

/// An empty `axes` reduces all.
DimList reduced_shape(const Site& site, const Numbers& axes) {
  const DimList input = site.shape(0);
  const bool keeps = site.integer("keepdims", 1) != 0;
  if (!input) return axes.empty() && !keeps ? site.list({}) : DimList();
  Sizes sizes;
  for (std::size_t i = 0; i < input.size(); ++i) {
    const auto is_this = [&](std::int64_t axis) { return front_axis(axis, input.size()) == i; };
    if (!axes.empty() && std::none_of(axes.begin(), axes.end(), is_this)) {
      sizes.push_back(input[i]);
    } else if (keeps) {
      sizes.emplace_back(1);
    }
  }
  return site.list(sizes);
}

void infer_reduce(Site& site) {
  const std::optional<Numbers> axes = site.has(1) ? site.numbers(1) : Numbers();
  if (!axes) {
    const bool has_rank = site.shape(0) && site.integer("keepdims", 1) != 0;
    return site.set(0, site.dtype(0),
                    has_rank ? site.list(Sizes(site.shape(0).size())) : DimList());
  }
  if (axes->empty() && site.integer("noop_with_empty_axes", 0) != 0) return site.set_like(0, 0);
  site.set(0, site.dtype(0), reduced_shape(site, *axes));
}

template <Dim (DimTable::*combine)(Dim, Dim)>
void infer_followed_reduce(Site& site) {
  infer_reduce(site);
  const std::optional<Sizes> items = site.type(0).elements ? site.items(0) : std::nullopt;
  const bool reduces_all =
      site.shape(0).size() == 1 && site.integer("noop_with_empty_axes", 0) == 0;
  if (!reduces_all || !items || items->empty()) return;
  site.follow([&](const Numbers&) {
    Dim result = items->front();
    for (std::size_t i = 1; i < items->size(); ++i)
      result = (site.dims.*combine)(result, (*items)[i]);
    return result;
  });
}

void infer_top_k(Site& site) {
  const DimList shape = site.resized(site.shape(0), site.integer("axis", -1), site.item(1));
  site.set(0, site.dtype(0), shape);
  site.set(1, DType::i64, shape);
}

DimList leading(const Site& site, DimList shape, std::size_t dropped) {
  if (!shape || shape.size() < dropped) return {};
  return site.dims.list({shape.begin(), shape.size() - dropped});
}

/// The sizes that an Einsum's letters and its ellipsis stand for.
class Subscripts {
 public:
  explicit Subscripts(const Site& site) : site_(site), batch_(site.list({})) {}

  bool read(std::string_view term, DimList shape) {
    const std::size_t dots = term.find("...");
    const std::size_t letters = term.size() - (dots != term.npos ? 3 : 0);
    if (!shape || letters > shape.size() || (dots == term.npos && letters != shape.size())) {
      return false;
    }
    const Dim* size = shape.begin();
    for (std::size_t i = 0; i < term.size(); ++i) {
      if (i == dots) {
        batch_ = site_.broadcast(batch_, site_.dims.list({size, shape.size() - letters}));
        size += shape.size() - letters;
        i += 2;
        continue;
      }
      Letter& letter = letters_[static_cast<unsigned char>(term[i])];
      letter.size = letter.count++ == 0 ? *size : site_.dims.broadcast(letter.size, *size);
      ++size;
    }
    return true;
  }

  /// The ellipsis, then each letter that stands once, in order.
  std::string implied_result() const {
    std::string term = "...";
    for (std::size_t i = 0; i < letters_.size(); ++i) {
      if (letters_[i].count == 1) term += static_cast<char>(i);
    }
    return term;
  }

  Sizes sizes(std::string_view term) const {
    Sizes sizes;
    for (std::size_t i = 0; i < term.size(); ++i) {
      if (term[i] == '.') {
        sizes.insert(sizes.end(), batch_.begin(), batch_.end());
        i += 2;
      } else {
        sizes.push_back(letters_[static_cast<unsigned char>(term[i])].size);
      }
    }
    return sizes;
  }

 private:
  struct Letter {
    Dim size;
    std::size_t count = 0;
  };
  const Site& site_;
  DimList batch_;
  std::array<Letter, 256> letters_{};
};

void infer_einsum(Site& site) {
  site.set(0, site.dtype(0));
  std::string equation(site.text("equation", ""));
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  std::string_view terms = std::string_view(equation).substr(0, arrow);
  Subscripts subscripts(site);
  for (std::size_t i = 0; i < site.operand_count(); ++i) {
    const std::size_t comma = terms.find(',');
    if (!subscripts.read(terms.substr(0, comma), site.shape(i))) return;
    terms.remove_prefix(comma == terms.npos ? terms.size() : comma + 1);
  }
  site.set(0, site.dtype(0),
           subscripts.sizes(arrow == equation.npos ? subscripts.implied_result()
                                                   : equation.substr(arrow + 2)));
}

DimList loss_shape(const Site& site) {
  return site.text("reduction", "mean") == "none" ? site.shape(1) : site.list({});
}

constexpr ShapeRule rules[] = {
    {"MatMul",
     [](Site& site) {
       site.set(0, site.dtype(site.dtype(0) != DType::unknown ? 0 : 1),
                matmul_shape(site, site.shape(0), site.shape(1)));
     }},
    {"MatMulInteger",
     [](Site& site) { site.set(0, DType::i32, matmul_shape(site, site.shape(0), site.shape(1))); }},
    {"QLinearMatMul",
     [](Site& site) {
       site.set(0, site.dtype(7), matmul_shape(site, site.shape(0), site.shape(3)));
     }},
    {"Gemm", infer_gemm},
    {"Einsum", infer_einsum},
    {"Det", [](Site& site) { site.set(0, site.dtype(0), leading(site, site.shape(0), 2)); }},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare", infer_reduce},
    {"ReduceSum", infer_followed_reduce<&DimTable::add>},
    {"ReduceProd", infer_followed_reduce<&DimTable::mul>},
    {"ReduceMin", infer_followed_reduce<&DimTable::min>},
    {"ReduceMax", infer_followed_reduce<&DimTable::max>},
    {"ArgMax ArgMin",
     [](Site& site) { site.set(0, DType::i64, reduced_shape(site, {site.integer("axis", 0)})); }},
    {"TopK", infer_top_k},
    {"CumSum CumProd", infer_like_input},
    {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
     [](Site& site) {
       site.set(0, site.dtype(0), loss_shape(site));
       site.set_like(1, 0);
     }},
};

}  // namespace

DimList matmul_shape(const Site& site, DimList a, DimList b) {
  if (a.empty() || b.empty()) return {};
  if (b.size() == 1) return leading(site, a, 1);
  if (b.size() == 2) return site.resized(a, -1, b[1]);
  Sizes sizes = sizes_of(
      site.broadcast(leading(site, a, std::min<std::size_t>(a.size(), 2)), leading(site, b, 2)));
  if (a.size() > 1) sizes.push_back(size_at(a, -2));
  sizes.push_back(size_at(b, -1));
  return site.list(sizes);
}

void infer_gemm(Site& site) {
  site.set(0, site.dtype(0),
           Sizes{site.size(0, site.integer("transA", 0) != 0 ? 1 : 0),
                 site.size(1, site.integer("transB", 0) != 0 ? 0 : 1)});
}

std::span<const ShapeRule> reduction_rules() { return rules; }

}  // namespace graft::onnx
