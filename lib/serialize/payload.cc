#include "lib/serialize/payload.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "lib/ir/deferred.h"
#include "lib/ir/mapped_file.h"
#include "lib/serialize/narrow_numbers.h"
#include "lib/serialize/transpose.h"

namespace tsonnx::serialize {
namespace {

template <typename To, typename Byte>
std::span<To> As(std::span<Byte> bytes) {
  return {reinterpret_cast<To*>(bytes.data()), bytes.size() / sizeof(To)};
}

// Valid until the thread's next call.
std::span<const float> AsFloats(ir::DType dtype, std::span<const std::byte> row) {
  if (dtype == ir::DType::kFloat32) return As<const float>(row);
  thread_local std::vector<float> floats;
  floats.resize(row.size() / 2);
  Widen(dtype, As<const uint16_t>(row), floats);
  return floats;
}

// How a row of a weight lies in blocks.
struct Blocking {
  explicit Blocking(const ir::Node& node)
      : bits(static_cast<int>(node.Int("bits", 8))),
        size(node.Int("block", 1)),
        is_signed(node.output()->type.dtype != ir::DType::kUInt8) {}

  // `fill` gets a byte for each code. Those that it leaves stand for 0.
  template <typename Fill>
  void WriteCodes(std::span<std::byte> row, const Fill& fill) const {
    const auto middle = static_cast<uint8_t>(1U << (bits - 1U));
    thread_local std::vector<uint8_t> buffer;
    buffer.assign(row.size() * 8 / bits, middle);
    const std::span<uint8_t> codes = buffer;
    fill(codes);
    if (is_signed) std::ranges::for_each(codes, [middle](uint8_t& code) { code ^= middle; });
    if (bits == 4) return PackPairs(codes, As<uint8_t>(row));
    std::ranges::copy(codes, As<uint8_t>(row).begin());
  }

  std::span<const float> Block(std::span<const float> row, size_t start) const {
    return row.subspan(start, std::min(size, row.size() - start));
  }

  int bits;
  size_t size;
  bool is_signed;
};

auto RowConversion(const ir::Node& node)
    -> std::function<void(size_t, std::span<const std::byte>, std::span<std::byte>)> {
  using From = std::span<const std::byte>;
  using To = std::span<std::byte>;
  const ir::DType dtype = node.input(0)->type.dtype;
  const Blocking blocks(node);
  if (node.op == ir::kScaledWeightOp) {
    return [factors = node.input(1)->constant->ToDoubles()](size_t row, From from, To to) {
      std::ranges::transform(As<const float>(from), As<float>(to).begin(),
                             [factor = static_cast<float>(factors[row])](float x) { return x * factor; });
    };
  }
  if (node.op == ir::kHalvedWeightOp)
    return [](size_t, From from, To to) { Halve(As<const float>(from), As<uint16_t>(to)); };
  if (node.op == ir::kScalesOp) {
    return [=](size_t, From from, To to) {
      const std::span<const float> row = AsFloats(dtype, from);
      for (size_t i = 0; i * blocks.size < row.size(); ++i)
        As<float>(to)[i] = ScaleOf(blocks.Block(row, i * blocks.size), blocks.bits);
    };
  }
  if (node.op == ir::kCodesOp) {
    return [=](size_t, From from, To to) {
      const std::span<const float> row = AsFloats(dtype, from);
      blocks.WriteCodes(to, [&](std::span<uint8_t> codes) {
        for (size_t at = 0; at < row.size(); at += blocks.size)
          Encode(blocks.Block(row, at), blocks.bits, codes.subspan(at));
      });
    };
  }
  return [blocks, offset = static_cast<int>(node.Int("offset", 0)), shift = static_cast<int>(node.Int("shift", 0))](
             size_t, From from, To to) {
    blocks.WriteCodes(to, [&](std::span<uint8_t> codes) {
      std::ranges::transform(As<const int8_t>(from), codes.begin(),
                             [&](int8_t code) { return (code + offset) >> shift; });
    });
  };
}

}  // namespace

Payload::Payload(ir::TensorData stored) : dtype_(stored.dtype()), shape_(stored.shape()), stored_(std::move(stored)) {
  if (!shape_.empty()) rows_ = std::max<size_t>(shape_.front(), 1);
}

Payload::Payload(const ir::Node& deferred)
    : dtype_(deferred.output()->type.dtype),
      shape_(ir::Known(deferred.output()->type.shape.value()).value()),
      rows_(shape_.front()) {
  const ir::Value& input = *deferred.input(0);
  if (deferred.op != ir::kTransposedWeightOp) {
    compute_ = RowByRow(input.constant ? Payload(*input.constant) : Payload(*input.producer), row_size(),
                        RowConversion(deferred));
    return;
  }
  // Each row reads from all over the source, whose pages are therefore given back after the last, whether that is
  // the last in place or in time.
  compute_ = [source = input.constant.value(), rows = rows_, size = row_size(),
              done = std::make_shared<std::atomic<size_t>>()](size_t first, std::span<std::byte> to) {
    const size_t element_size = ir::ByteSize(source.dtype());
    const size_t count = to.size() / size;
    Transpose({source.bytes().data() + (first * element_size), rows * element_size}, {to.data(), size},
              size / element_size, count, element_size);
    if ((done->fetch_add(count) + count) % rows == 0 || first + count == rows) ir::ReleasePages(source.bytes());
  };
}

size_t Payload::byte_size() const {
  const size_t elements = std::reduce(shape_.begin(), shape_.end(), size_t{1}, std::multiplies());
  return dtype_ == ir::DType::kInt4 ? elements / 2 : elements * ir::ByteSize(dtype_);
}

Payload::Compute Payload::RowByRow(Payload source, size_t row_size, ForOneRow convert) {
  return [source = std::move(source), row_size, convert = std::move(convert)](size_t first, std::span<std::byte> to) {
    constexpr size_t kBytesAtOnce = size_t{2} << 20;
    const size_t from_size = source.row_size();
    const size_t step = std::max<size_t>(kBytesAtOnce / from_size, 16);
    std::vector<std::byte> computed;
    for (size_t done = 0; done * row_size < to.size(); done += step) {
      const size_t count = std::min(step, (to.size() / row_size) - done);
      if (!source.is_stored()) {
        computed.resize(count * from_size);
        source.ComputeRows(first + done, computed);
      }
      const std::span<const std::byte> from =
          source.is_stored() ? source.stored_bytes().subspan((first + done) * from_size, count * from_size) : computed;
      for (size_t i = 0; i < count; ++i) {
        convert(first + done + i, from.subspan(i * from_size, from_size), to.subspan((done + i) * row_size, row_size));
      }
      ir::ReleasePages(from);
    }
  };
}

}  // namespace tsonnx::serialize
