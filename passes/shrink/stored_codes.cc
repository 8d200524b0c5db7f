// MatMul(x, float32(codes) * scales)  =>  MatMulNBits(x, codes, scales)
//
// For weights that the model itself stores as int8, which a runtime would otherwise expand as it loads them. ONNX
// Runtime has an exact kernel for 4 bits alone. So unless the user has asked for quantization, a code of 8 bits is two
// of 4.

#include <cmath>
#include <numeric>

#include "lib/ir/mapped_file.h"
#include "passes/common/patterns.h"
#include "passes/common/weights.h"
#include "passes/shrink/block_products.h"
#include "passes/shrink/shrink.h"

namespace tsonnx::passes {
namespace {

using enum DType;

// A matrix that is int8 codes times a scale for each run of `run` of them.
struct Coded {
  ir::Value* codes;
  std::vector<double> scales = {1};
  int64_t run = 0;  // 0 for all
  bool is_transposed = false;
};

// How many consecutive elements share each of the factors, if they are laid out so.
std::optional<int64_t> RunOf(const ir::TensorData& factors, Ints shape) {
  Ints own = factors.shape();
  if (own.size() > shape.size()) return std::nullopt;
  own.insert(own.begin(), shape.size() - own.size(), 1);
  int64_t run = 1;
  for (; !own.empty() && own.back() == 1; own.pop_back(), shape.pop_back()) run *= shape.back();
  return own == shape ? std::optional(run) : std::nullopt;
}

std::optional<Coded> AsCoded(ir::Value* value) {
  if (value->constant)
    return value->type.dtype == kInt8 && !value->name.empty() ? std::optional(Coded{value}) : std::nullopt;
  const ir::Node* node = value->producer;
  if (node == nullptr || (!TransposesMatrix(*node) && !IsOneOf(*node, {"Cast", "Mul", "Reshape", "Sub"})))
    return std::nullopt;
  const std::optional<Ints> shape = value->type.shape ? ir::Known(*value->type.shape) : std::nullopt;
  std::optional<Coded> coded = shape ? AsCoded(node->input(0)) : std::nullopt;
  if (!coded) return std::nullopt;
  const DType dtype = value->type.dtype;
  if (node->op == "Cast") {
    // A half that is widened again keeps a rounding that the codes do not have.
    const bool shows_rounding = ir::IsHalf(node->input(0)->type.dtype);
    const bool keeps_codes = coded->run == 0 ? ir::Lowest(dtype) <= INT8_MIN : ir::IsFloating(dtype) && !shows_rounding;
    return keeps_codes ? coded : std::nullopt;
  }
  if (coded->is_transposed) return std::nullopt;
  if (node->op == "Reshape") return coded;
  if (TransposesMatrix(*node)) {
    coded->is_transposed = true;
    return coded;
  }
  if (!HaveSameShape(value, node->input(0))) return std::nullopt;
  if (node->op == "Sub") return IsFilledWith(node->input(1), 0) ? coded : std::nullopt;
  const std::optional<ir::TensorData>& factors = node->input(1)->constant;
  const std::optional<int64_t> run =
      factors && ir::IsFloating(factors->dtype()) ? RunOf(*factors, *shape) : std::nullopt;
  if (!run || coded->run != 0) return std::nullopt;
  coded->run = *run;
  coded->scales = factors->ToDoubles();
  return coded;
}

bool FitsIn4Bits(const ir::TensorData& codes) {
  const bool fits = std::ranges::all_of(
      codes.bytes(), [](std::byte code) { return static_cast<uint8_t>(static_cast<uint8_t>(code) + 8) < 16; });
  ir::ReleasePages(codes.bytes());
  return fits;
}

class Packer {
 public:
  explicit Packer(const Options& options) : may_round_(options.weight_bits != 0) {}

  Replacement operator()(ir::Node& node, ir::Builder& builder) {
    const std::optional<Product> product = AsProduct(node);
    const std::optional<Coded> coded = product ? AsCoded(product->matrix) : std::nullopt;
    if (!coded) return std::nullopt;
    const auto [entry, is_new] = parts_.try_emplace({product->matrix, product->has_rows});
    if (is_new) entry->second = Parts(builder, *coded, *product);
    std::optional<Expr> sum;
    for (const Blocks& part : entry->second) {
      const Expr term = MultiplyByBlocks({&builder, product->x}, part,
                                         may_round_ ? Activations::kRoundedToInt8 : Activations::kExact);
      sum = sum ? *sum + term : term;
    }
    return sum ? AsResultOf(node, *product, *sum) : std::nullopt;
  }

 private:
  // Matrices that add up to the coded one; none if it has no such form.
  std::vector<Blocks> Parts(ir::Builder& builder, const Coded& coded, const Product& product) const {
    constexpr int64_t kLargestBlock = 128;
    constexpr int64_t kFewestPlainCodes = 1 << 16;
    Ints shape = ir::Known(*product.matrix->type.shape).value();
    if (coded.is_transposed) std::swap(shape[0], shape[1]);
    const std::string& name = coded.codes->name;
    ir::Value* rows = builder.Weight(coded.codes->constant->Reshaped(shape), name);
    if (coded.is_transposed == product.has_rows) {  // its columns are the outputs
      if (coded.scales.size() > 1) return {};
      std::swap(shape[0], shape[1]);
      rows = Defer(builder, ir::kTransposedWeightOp, rows, kInt8, shape, name);
    }
    const int64_t run = coded.scales.size() > 1 ? coded.run : shape[0] * shape[1];
    const int64_t size =
        run % shape[1] == 0 ? BlockSize(shape[1], kLargestBlock) : std::gcd(std::gcd(run, shape[1]), kLargestBlock);
    if (size < kSmallestBlock || shape[1] < kSmallestBlock) return {};
    // A small table of plain integers costs nothing to expand, and is more readable as it is.
    if (coded.run == 0 && run < kFewestPlainCodes) return {};

    const auto part = [&](int bits, int offset, int shift, std::string_view suffix) {
      Blocks blocks{shape[0], shape[1], bits, size};
      ir::Attributes attributes = blocks.attributes();
      attributes.insert(attributes.end(), {{"offset", offset}, {"shift", shift}});
      blocks.codes = Defer(builder, ir::kRepackedOp, rows, kUInt8, blocks.shape_of_codes(), absl::StrCat(name, suffix),
                           attributes);
      std::vector<double> scales(blocks.rows * blocks.per_row());
      for (int64_t i = 0; i < std::ssize(scales); ++i) {
        scales[i] =
            std::ldexp(coded.scales[((i / blocks.per_row() * shape[1]) + (i % blocks.per_row() * size)) / run], shift);
      }
      blocks.scales = builder.Weight(ir::TensorData::FromDoubles(kFloat32, {blocks.rows, blocks.per_row()}, scales),
                                     absl::StrCat(name, suffix, ".scales"));
      return blocks;
    };
    if (FitsIn4Bits(*coded.codes->constant)) return {part(4, 8, 0, "")};
    if (may_round_) return {part(8, 128, 0, "")};
    Blocks lower = part(4, 128, 0, ".lower");
    const Ints zeros = {lower.rows, (lower.per_row() + 1) / 2};
    lower.zero_points = builder.Constant(ir::TensorData::FromInts(kUInt8, zeros, Ints(zeros[0] * zeros[1], 0)));
    return {part(4, 128, 4, ".upper"), lower};
  }

  bool may_round_;
  absl::flat_hash_map<std::pair<const ir::Value*, bool>, std::vector<Blocks>> parts_;
};

bool CastsCodes(const ir::Node& node) {
  return node.op == "Cast" && node.input(0)->type.dtype == kInt8 && AsCoded(node.input(0));
}

}  // namespace

void MultiplyByStoredCodes(ir::Model& model, const Options& options) {
  if (options.target.HasBlockProducts() && AnyNode(model, CastsCodes)) Rewrite(model, Packer(options));
}

}  // namespace tsonnx::passes
