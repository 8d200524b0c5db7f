#include "lib/aten/evaluate.h"

#include <limits>

#include "tests/harness/graph_fixture.h"
#include "tests/harness/onnx_file.h"

namespace tsonnx::testing {
namespace {

using ir::DType;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInf = std::numeric_limits<double>::infinity();

// Each node that a test states is evaluated, and compared with ONNX Runtime when the test ends.
class Evaluate : public GraphTest {
 protected:
  ir::Value* Reals(const std::vector<double>& values) {
    return builder_.Constant(ir::TensorData::FromDoubles(DType::kFloat32, {std::ssize(values)}, values));
  }
  ir::Value* Shaped(const ir::Ints& shape, const ir::Ints& values, DType dtype = DType::kInt64) {
    return builder_.Constant(ir::TensorData::FromInts(dtype, shape, values));
  }
  ir::Value* Int(int64_t value) { return builder_.Int(value); }

  // Typed by hand and of unknown rank, so that no answer comes from our own inference.
  std::optional<std::vector<ir::TensorData>> Evaluated(std::string_view op, const Values& inputs,
                                                       ir::Attributes attributes, DType dtype, size_t outputs = 1) {
    last_ = builder_.EmitTyped(op, inputs, std::move(attributes), std::vector(outputs, ir::Type{.dtype = dtype}));
    return aten::Evaluate(*last_.front()->producer);
  }

  void Check(std::string_view op, const Values& inputs, ir::Attributes attributes = {},
             std::optional<DType> dtype = std::nullopt, size_t outputs = 1) {
    const auto results = Evaluated(op, inputs, std::move(attributes), dtype.value_or(inputs[0]->type.dtype), outputs);
    if (!results) FAIL() << op << " is not evaluated";
    for (size_t i = 0; i < outputs; ++i) {
      evaluated_.push_back((*results)[i]);
      last_[i]->type.likely_rank = static_cast<int>(evaluated_.back().shape().size());
    }
    Return(last_);
  }

  bool Declines(std::string_view op, const Values& inputs) { return !Evaluated(op, inputs, {}, inputs[0]->type.dtype); }

  void TearDown() override {
    if (evaluated_.empty()) return;
    const std::vector<ir::TensorData> expected = RunInOnnxRuntime(model_);
    for (size_t i = 0; i < expected.size(); ++i) {
      SCOPED_TRACE(Producer(i).op);
      ASSERT_EQ(evaluated_[i].shape(), expected[i].shape());
      if (ir::IsFloating(expected[i].dtype())) {
        EXPECT_THAT(evaluated_[i].ToDoubles(),
                    ::testing::Pointwise(::testing::NanSensitiveDoubleNear(1e-5), expected[i].ToDoubles()));
      } else {
        EXPECT_EQ(evaluated_[i].ToInts(), expected[i].ToInts());
      }
    }
  }

  ir::Value* reals_ = Reals({-2.5, -0.5, 0, 0.25, 1.5, 2.5});
  ir::Value* integers_ = Ints({-7, -6, 0, 5, 7, 9});
  ir::Value* cube_ = Weight("cube", {2, 3, 4});
  Values last_;
  std::vector<ir::TensorData> evaluated_;
};

TEST_F(Evaluate, Unary) {
  for (const char* op : {"Abs",     "Acos",  "Asin",     "Atan", "Ceil",    "Cos",        "Cosh", "Erf",
                         "Exp",     "Floor", "Identity", "Log",  "Neg",     "Reciprocal", "Relu", "Round",
                         "Sigmoid", "Sign",  "Sin",      "Sinh", "Softmax", "Sqrt",       "Tan",  "Tanh"}) {
    Check(op, {reals_});
  }
  for (const char* op : {"Abs", "BitwiseNot", "Neg", "Sign"}) Check(op, {integers_});
  ir::Value* special = Reals({kNan, kInf, -kInf, 1});
  for (const char* op : {"IsNaN", "IsInf"}) Check(op, {special}, {}, DType::kBool);
  Check("IsInf", {special}, {{"detect_negative", 0}}, DType::kBool);
  for (const DType to : {DType::kInt32, DType::kBool, DType::kFloat16}) Check("Cast", {reals_}, {{"to", to}}, to);
  Check("Clip", {reals_, Float(2), Float(1)});
  Check("Clip", {reals_, nullptr, Float(1)});
}

TEST_F(Evaluate, Binary) {
  ir::Value* divisors = Shaped({2, 1}, {2, -3});
  for (const char* op : {"Add", "Sub", "Mul", "Div", "Max", "Min"}) {
    Check(op, {reals_, Float(0)});
    Check(op, {integers_, divisors});
  }
  for (const char* op : {"Mod", "BitwiseAnd", "BitwiseOr", "BitwiseXor"}) Check(op, {integers_, divisors});
  for (const char* op : {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"}) {
    Check(op, {integers_, Int(5)}, {}, DType::kBool);
  }
  Check("Mod", {integers_, divisors}, {{"fmod", 1}});
  Check("Pow", {reals_, Int(3)});
  Check("Pow", {integers_, Int(3)});
  Check("Max", {reals_, Float(1), Float(2)});
  Check("MatMul", {cube_, Weight("w", {4, 2})});
}

TEST_F(Evaluate, Logic) {
  ir::Value* flags = Shaped({2, 1}, {0, 1}, DType::kBool);
  for (const char* op : {"And", "Or", "Xor"}) Check(op, {flags, Shaped({2}, {0, 1}, DType::kBool)});
  Check("Not", {flags});
  Check("Where", {flags, reals_, Float(9)}, {}, DType::kFloat32);
}

TEST_F(Evaluate, Shapes) {
  Check("Reshape", {cube_, Ints({0, -1, 2})});
  Check("Reshape", {Weight("empty", {2, 0}), Ints({0, 5})}, {{"allowzero", 1}});
  for (const int axis : {0, -1, 3}) Check("Flatten", {cube_}, {{"axis", axis}});
  Check("Unsqueeze", {cube_, Ints({-1, 1})});
  Check("Squeeze", {Weight("w", {1, 2, 1}), Ints({-1})});
  Check("Transpose", {cube_});
  Check("Transpose", {cube_}, {{"perm", ir::Ints{1, 2, 0}}});
  Check("Expand", {reals_, Ints({2, 1})});
  Check("Tile", {cube_, Ints({2, 0, 1})});
  Check("ConstantOfShape", {Ints({2, 3})}, {{"value", Ints({7})->constant.value()}});
  Check("Range", {Int(9), Int(0), Int(-4)});
  Check("Range", {Int(9), Int(0), Int(1)});
  Check("Range", {Float(0.5), Float(2), Float(0.25)});
}

TEST_F(Evaluate, Pieces) {
  for (const int64_t step : {1, 2, -1, -2}) {
    for (const int64_t start : {-9, -2, 1, 9}) {
      for (const int64_t end : {-9, -1, 2, 9})
        Check("Slice", {reals_, Ints({start}), Ints({end}), Ints({0}), Ints({step})});
    }
  }
  Check("Slice", {cube_, Ints({1, 1}), Ints({INT64_MAX, 2})});
  Check("Concat", {cube_, cube_}, {{"axis", -2}});
  Check("Split", {cube_, Ints({1, 3})}, {{"axis", 2}}, std::nullopt, 2);
  Check("Split", {cube_}, {{"axis", 1}, {"num_outputs", 2}}, std::nullopt, 2);
  Check("Pad", {cube_, Ints({1, -1, 0, 2}), Float(9), Ints({0, -1})});
  Check("Trilu", {cube_, Int(-1)}, {{"upper", 0}});
  Check("Trilu", {cube_});
}

TEST_F(Evaluate, Indexing) {
  ir::Value* pairs = Shaped({2, 2}, {1, -1, 0, 1});
  Check("Gather", {cube_, pairs}, {{"axis", 1}});
  Check("Gather", {reals_, Int(-1)});
  Check("GatherElements", {Weight("w", {2, 3}), pairs}, {{"axis", 1}});
  Check("GatherND", {cube_, pairs});
  Check("ScatterND", {cube_, pairs, Weight("updates", {2, 4})});
}

TEST_F(Evaluate, Reductions) {
  for (const char* op : {"ReduceL2", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum"}) {
    Check(op, {Weight("w", {2, 1, 3}), Ints({0, -2})}, {{"keepdims", 0}});
    Check(op, {reals_});
  }
  Check("ReduceSum", {integers_});
  Check("CumSum", {cube_, Int(-2)});
}

TEST_F(Evaluate, Quantization) {
  Check("QuantizeLinear", {reals_, Float(0.01), Shaped({}, {100}, DType::kUInt8)}, {}, DType::kUInt8);
  Check("QuantizeLinear", {cube_, Reals({2, 0.1, 4}), Shaped({3}, {0, 1, -2}, DType::kInt8)}, {}, DType::kInt8);
}

TEST_F(Evaluate, LeavesToTheRuntimeWhatWouldFail) {
  EXPECT_TRUE(Declines("Div", {integers_, Int(0)}));
  EXPECT_TRUE(Declines("Mod", {Int(INT64_MIN), Int(-1)}));
  EXPECT_TRUE(Declines("Gather", {reals_, Int(6)}));
  EXPECT_TRUE(Declines("Reshape", {reals_, Ints({4})}));
  EXPECT_TRUE(Declines("ScatterND", {reals_, Shaped({2, 1}, {0, 0}), Reals({1, 2})}));
  EXPECT_TRUE(Declines("Det", {Weight("w", {2, 2})}));
}

}  // namespace
}  // namespace tsonnx::testing
