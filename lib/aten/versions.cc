#include "lib/aten/versions.h"

#include <torch/version.h>

#include <array>

#include "absl/strings/str_cat.h"

namespace tsonnx::aten {
namespace {

// An operator that some versions of PyTorch have, and not all that tsonnx supports.
struct Lifetime {
  std::string_view op;
  std::string_view versions;
  std::string_view replacement;  // if it was removed
};

constexpr auto kLifetimes = std::to_array<Lifetime>({
    {"aten::fft", "1.7 or older", "torch.fft.fftn"},
    {"aten::ifft", "1.7 or older", "torch.fft.ifftn"},
    {"aten::rfft", "1.7 or older", "torch.fft.rfftn"},
    {"aten::irfft", "1.7 or older", "torch.fft.irfftn"},
    {"aten::solve", "1.11 or older", "torch.linalg.solve"},
    {"aten::eig", "1.12 or older", "torch.linalg.eig"},
    {"aten::lstsq", "1.12 or older", "torch.linalg.lstsq"},
    {"aten::matrix_rank", "1.12 or older", "torch.linalg.matrix_rank"},
    {"aten::symeig", "1.13 or older", "torch.linalg.eigh"},
    {"aten::cholesky", "2.13 or older", "torch.linalg.cholesky"},
    {"aten::qr", "2.13 or older", "torch.linalg.qr"},
    {"aten::linalg_matrix_sqrth", "2.14 or newer"},
    {"aten::linalg_polar", "2.14 or newer"},
    {"aten::_philox_randint", "2.15 or newer"},
    {"aten::_scaled_addmm", "2.15 or newer"},
    {"aten::_is_tracing", "2.15 or newer"},
    {"aten::_upsample_inter_area2d", "2.16 or newer"},
});

}  // namespace

std::string HintForOtherVersion() {
  return "this tsonnx runs on PyTorch " TORCH_VERSION
         "; use the tsonnx for the version of PyTorch that saved the model";
}

std::string HintForUndefinedOperator(std::string_view op) {
  for (const auto& [name, versions, replacement] : kLifetimes) {
    if (name != op) continue;
    return absl::StrCat("it needs PyTorch ", versions, ", and this tsonnx runs on " TORCH_VERSION ": ",
                        replacement.empty() ? "use the tsonnx for such a version"
                                            : absl::StrCat("call ", replacement, " instead, and save the model again"));
  }
  if (op.starts_with("aten::") || op.starts_with("prim::") || op.starts_with("quantized::"))
    return HintForOtherVersion();
  return "load the library that defines it, with --load-library (for torchvision: its _C.so); or use Python, and "
         "import it";
}

}  // namespace tsonnx::aten
