#include "tests/symbolics/quantized/quantized_program.h"

namespace tsonnx::testing {
namespace {

constexpr const char* kImage = "x:float32[n,2,m,4]";

TEST(QuantizedActivation, KeepsTheInputsQuantization) {
  EXPECT_TRUE(MatchesTorch(
      OfQuantized("q.relu(), torch.hardtanh(q, -0.31, 0.5), q.clamp(max=0.1), torch.threshold(q, 0.21, 1.), "
                  "torch.leaky_relu(q, 0.237), ops.quantized.relu6(q), ops.quantized.clamp(q, 0.1, 0.4), "
                  "ops.quantized.threshold(q, 0.11, -1), q.clone().relu_()"),
      {"x:float32[n,4]"}));
}

TEST(QuantizedActivation, Relu6MayWriteToItsInput) {
  EXPECT_TRUE(MatchesTorch(OfQuantized("ops.quantized.relu6(q, True), q"), {"x:float32[n,4]"}));
}

TEST(QuantizedActivation, BoundedOnesHaveFixedParameters) {
  for (const std::string dtype : {"quint8", "qint8"}) {
    EXPECT_TRUE(MatchesTorch(
        "q = torch.quantize_per_tensor(x, 0.02, 10, torch." + dtype +
            ")\nreturn [(y, y.q_scale(), y.q_zero_point()) for y in [q.sigmoid(), q.tanh(), torch.hardsigmoid(q)]]",
        {"x:float32[n,m]"}, WithinOneStep(1.0 / 256)));
  }
}

TEST(QuantizedActivation, TakesTheResultsParameters) {
  EXPECT_TRUE(
      MatchesTorch(OfQuantized("ops.quantized.hardswish(q, 0.01, 50), ops.quantized.elu(q, 0.01, 90, 0.7), "
                               "ops.quantized.celu(q, 0.01, 90, 2), "
                               "ops.quantized.leaky_relu(q, 0.2, False, 0.01, 60), ops.quantized.sigmoid(q, 0.01, 3), "
                               "ops.quantized.softmax(q, 1, 0.01, 0), ops.quantized.prelu(q, q[0, :, 0, 0], 0.01, 99)"),
                   {kImage}, WithinOneStep(0.01)));
}

TEST(QuantizedPooling, MaximaAreExact) {
  EXPECT_TRUE(MatchesTorch(
      OfQuantized("torch.max_pool2d(q, [2, 2], [2, 2], [1, 1]), torch.quantized_max_pool2d(q, [2, 2]), "
                  "torch.quantized_max_pool1d(q[:, 0], [2]), torch.quantized_max_pool3d(q[None], [1, 2, 2]), "
                  "q.max(), q.max(1)[0], q > 0.31"),
      {kImage}, WithinOneStep(1e-5)));
}

TEST(QuantizedPooling, AveragesAndResizing) {
  EXPECT_TRUE(MatchesTorch(
      OfQuantized("torch.avg_pool2d(q, [3, 3], [1, 1], [1, 1]), torch.adaptive_avg_pool2d(q, [1, 1]), q.mean([2, 3]), "
                  "torch.upsample_nearest2d(q, None, [2., 2.]), torch.upsample_bilinear2d(q, [5, 7], False)"),
      {kImage}, WithinOneStep()));
}

TEST(QuantizedMovement, QuantizesWhatComesIn) {
  EXPECT_TRUE(MatchesTorch(OfQuantized("torch.constant_pad_nd(q, [1, 2], 0.5), torch.pad(q, [1, 1]), "
                                       "torch.cat([q, ops.quantized.mul_scalar(q, 0.37)], 1)"),
                           {kImage}, WithinOneStep()));
}

TEST(QuantizedNorm, EveryKind) {
  EXPECT_TRUE(MatchesTorch(OfQuantized("ops.quantized.batch_norm2d(q, w, -w, w, w, 1e-5, 0.02, 99), "
                                       "ops.quantized.batch_norm_relu(q, w, w, -w, w, 0.1, 0.02, 9), "
                                       "ops.quantized.layer_norm(q, [4], None, None, 1e-5, 0.02, 99), "
                                       "ops.quantized.group_norm(q, 1, w, w, 1e-5, 0.02, 99), "
                                       "ops.quantized.instance_norm(q, w, w, 1e-5, 0.02, 99)"),
                           {kImage, "w:const float32[2] in 0.5..1"}, WithinOneStep()));
}

TEST(QuantizedEmbedding, LooksUpAndSumsRows) {
  EXPECT_TRUE(MatchesTorch(
      "p = ops.quantized.embedding_bag_prepack(torch.quantize_per_channel(w, s, s * 4000, 0, torch.quint8))\n"
      "return ops.quantized.embedding_byte(p, i), ops.quantized.embedding_bag_byte(p, i, torch.tensor([0, 1, 1]), "
      "per_sample_weights=i * 0.5)",
      {"i:int64[n] in 0..4", "w:const float32[5,4]", "s:const float32[5] in 0.02..0.03"}, {.sizes = {{1}, {4}, {7}}}));
}

}  // namespace
}  // namespace tsonnx::testing
