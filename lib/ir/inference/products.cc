// Matrix products and their kin.

#include <algorithm>
#include <map>
#include <string>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "lib/ir/inference/site.h"

namespace tsonnx::ir::inference {
namespace {

Dims MatMulShape(Dims a, Dims b) {
  Require(!a.empty() && !b.empty(), "it cannot multiply a 0-d tensor");
  Dims matrix;
  if (a.size() > 1) matrix.push_back(a[a.size() - 2]);
  if (b.size() > 1) matrix.push_back(b.back());
  Agree(a.back(), b[b.size() > 1 ? b.size() - 2 : 0]);
  for (Dims* shape : {&a, &b}) shape->resize(std::max<size_t>(shape->size(), 2) - 2);
  return Join({BroadcastShapes(a, b), matrix});
}

void InferMatMul(Site& site) {
  site.RequireSameDType();
  site.SetShape(MatMulShape(site.shape(0), site.shape(1)));
}

void InferMatMulInteger(Site& site) {
  site.RequireSameDType({0, 2});
  site.RequireSameDType({1, 3});
  site.SetShape(MatMulShape(site.shape(0), site.shape(1)));
  site.SetDType(DType::kInt32);
}

void InferQLinearMatMul(Site& site) {
  site.SetShape(MatMulShape(site.shape(0), site.shape(3)));
  site.SetDType(site.dtype(7));
}

void InferGemm(Site& site) {
  site.RequireSameDType();
  Dims a = site.shape(0, 2);
  Dims b = site.shape(1, 2);
  if (site.Int("transA", 0) != 0) std::ranges::reverse(a);
  if (site.Int("transB", 0) != 0) std::ranges::reverse(b);
  site.SetShape(MatMulShape(std::move(a), std::move(b)));
}

void InferDet(Site& site) {
  Dims shape = site.shape(0);
  Require(shape.size() >= 2, "it needs a matrix");
  shape.resize(shape.size() - 2);
  site.SetShape(std::move(shape));
}

// The sizes that the subscripts of an equation stand for. The ellipsis is written as one dot.
class Subscripts {
 public:
  void Bind(std::string_view term, const Dims& shape) {
    const int64_t spare = std::ssize(shape) - std::ssize(term) + 1;
    const bool fits = term.find('.') == std::string_view::npos ? spare == 1 : spare >= 0;
    Require(fits, "subscripts ", term, " do not fit a tensor of rank ", shape.size());
    auto next = shape.begin();
    for (const char letter : term) {
      const int64_t width = letter == '.' ? spare : 1;
      sizes_[letter] = BroadcastShapes(sizes_[letter], Dims(next, next + width));
      ++uses_[letter];
      next += width;
    }
  }

  std::string ImplicitResult() const {
    std::string term;
    for (const auto& [letter, uses] : uses_) {
      if (letter == '.' || uses == 1) term += letter;
    }
    return term;
  }

  Dims ShapeOf(std::string_view term) {
    Dims shape;
    for (const char letter : term) {
      Require(letter == '.' || uses_.contains(letter), "no input has the subscript ", std::string(1, letter));
      shape = Join({shape, sizes_[letter]});
    }
    return shape;
  }

 private:
  std::map<char, Dims> sizes_;
  std::map<char, int> uses_;
};

void InferEinsum(Site& site) {
  site.RequireSameDType();
  const std::string equation = absl::StrReplaceAll(site.String("equation", ""), {{" ", ""}, {"...", "."}});
  const std::vector<std::string_view> sides = absl::StrSplit(equation, "->");
  const std::vector<std::string_view> terms = absl::StrSplit(sides.front(), ',');
  Require(terms.size() == site.node().inputs.size(), "the equation has ", terms.size(), " operands");
  Subscripts subscripts;
  for (size_t i = 0; i < terms.size(); ++i) {
    const bool has_ellipsis = terms[i].find('.') != std::string_view::npos;
    subscripts.Bind(terms[i], has_ellipsis ? site.shape(i) : site.shape(i, terms[i].size()));
  }
  site.SetShape(subscripts.ShapeOf(sides.size() > 1 ? std::string(sides[1]) : subscripts.ImplicitResult()));
}

}  // namespace

void AddProductRules(Rules& rules) {
  rules.Add({"MatMul"}, InferMatMul);
  rules.Add({"MatMulInteger"}, InferMatMulInteger);
  rules.Add({"QLinearMatMul"}, InferQLinearMatMul);
  rules.Add({"Gemm"}, InferGemm);
  rules.Add({"Det"}, InferDet);
  rules.Add({"Einsum"}, InferEinsum);
}

}  // namespace tsonnx::ir::inference
