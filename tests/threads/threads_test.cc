// What a service does: many exports, on several threads. The preset `threads` runs this under ThreadSanitizer.

#include <gtest/gtest.h>
#include <malloc.h>
#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/linear.h>
#include <tsonnx/export.h>

#include <future>
#include <sstream>

namespace tsonnx {
namespace {

namespace nn = torch::nn;
using Tensors = std::vector<at::Tensor>;

constexpr int kThreads = 6;

torch::jit::Module Scripted() {
  torch::jit::Module module("Net");
  module.register_parameter("weight", at::randn({160, 160}), /*is_buffer=*/false);
  module.define(R"(
def forward(self, x):
    for _ in range(x.size(0)):
        x = torch.linear(x, self.weight).tanh()
    return x if bool(x.sum() > 0) else -x
)");
  return module;
}

std::string BytesOf(const absl::StatusOr<Model>& model) {
  std::ostringstream stream;
  const absl::Status status = model.ok() ? model->Write(stream) : model.status();
  return status.ok() ? stream.str() : "error: " + std::string(status.message());
}

// Each way into the library, on models that all threads share.
class Service : public testing::Test {
 protected:
  void SetUp() override {
    std::ostringstream stream;
    script_.save(stream);
    archive_ = stream.str();
    for (int kind = 0; kind < kKinds; ++kind) expected_.push_back(Serve(kind));
  }

  void ServeOnEachThread(int requests) {
    std::vector<std::future<void>> threads(kThreads);
    for (int i = 0; i < kThreads; ++i) {
      threads[i] = std::async(std::launch::async, [this, i, requests] {
        for (int request = i; request < i + requests; ++request)
          EXPECT_TRUE(Serve(request % kKinds) == expected_[request % kKinds]) << request % kKinds;
      });
    }
    for (std::future<void>& thread : threads) thread.get();
  }

  const std::vector<std::string>& expected() const { return expected_; }

 private:
  static constexpr int kKinds = 5;

  std::string Serve(int kind) {
    ExportOptions options{.inputs = {example_}, .input_names = {"x"}, .dynamic_axes = {{"x", {{0, "n"}}}}};
    options.axis_ranges["n"] = {.min = 1, .max = 8};
    switch (kind) {
      case 0:
        return BytesOf(Export(script_, options));
      case 1:
        options.quantize = "int8";
        return BytesOf(ExportFromMemory(archive_, options));
      case 2:
        return BytesOf(Trace(net_.ptr(), [this](const Tensors& x) { return Tensors{net_->forward(x[0])}; }, options));
      case 3:
        return BytesOf(
            Trace([this](const Tensors& x) { return Tensors{CallScript(script_, {x[0] / 2}).toTensor()}; }, options));
      default:
        return BytesOf(Trace([](const Tensors& x) { return Tensors{x[0] * x[0].sum().item<double>()}; }, options));
    }
  }

  torch::jit::Module script_ = Scripted();
  nn::Sequential net_{nn::Linear(160, 4), nn::BatchNorm1d(4)};
  at::Tensor example_ = at::rand({2, 160});
  std::string archive_;
  std::vector<std::string> expected_;
};

TEST_F(Service, GivesEachThreadTheSameFileOrRefusal) {
  for (const std::string& answer : expected())
    EXPECT_EQ(answer.starts_with("error: "), &answer == &expected().back()) << answer.substr(0, 200);
  ServeOnEachThread(10);
}

TEST_F(Service, DoesNotGrowOver600Exports) {
  const auto in_use = [] { return static_cast<int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd); };
  ServeOnEachThread(10);
  const int64_t before = in_use();
  ServeOnEachThread(600 / kThreads);
  EXPECT_LT(in_use() - before, 100'000);
}

}  // namespace
}  // namespace tsonnx
