#include "lib/lowering/heap.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

namespace tsonnx::lowering {
namespace {

using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;

TEST(Heap, UndoRestoresOldCellsAndReturnsWhatTheyHeld) {
  Heap heap;
  const CellId old = heap.Allocate(1);
  const Heap::Mark mark = heap.NewMark();
  const CellId young = heap.Allocate(2);
  heap.Write(old, 3);
  heap.NewMark();
  heap.Write(old, 4);
  heap.Write(young, 5);
  EXPECT_THAT(heap.WrittenSince(mark), ElementsAre(old));

  const Heap::Changes changes = heap.Undo(mark);
  EXPECT_TRUE(Identical(heap.Read(old), 1));
  EXPECT_TRUE(Identical(heap.Read(young), 5));
  heap.Apply(changes);
  EXPECT_TRUE(Identical(heap.Read(old), 4));
}

TEST(Heap, AnInheritedCellPredatesEveryMark) {
  Heap heap;
  const Heap::Mark mark = heap.NewMark();
  const CellId attribute = heap.AllocateInherited(1);
  heap.Write(attribute, 2);
  heap.Undo(mark);
  EXPECT_TRUE(Identical(heap.Peek(attribute).content, 1));
}

TEST(Heap, OnlyAReadBeforeTheFirstWriteSeesTheInheritance) {
  Heap heap;
  const CellId scratch = heap.AllocateInherited(1);
  const CellId state = heap.AllocateInherited(1);
  heap.Write(scratch, 2);
  heap.Read(scratch);
  heap.Read(state);
  EXPECT_FALSE(heap.InheritanceWasRead(scratch));
  EXPECT_TRUE(heap.InheritanceWasRead(state));
}

TEST(Heap, TwoSourcesOfOneCopyStayDistinct) {
  Heap heap;
  const CellId a = heap.Allocate(1);
  const CellId b = heap.Allocate(2);
  const CellId either = heap.Allocate(3);
  const CellId maybe_a = heap.Allocate(4);
  heap.AddDoubt(either, a);
  heap.AddDoubt(either, b);
  heap.AddDoubt(maybe_a, a);
  EXPECT_THAT(heap.DoubtfulAliases(b), ElementsAre(either));
  EXPECT_THAT(heap.DoubtfulAliases(maybe_a), UnorderedElementsAre(a, either));
}

TEST(Heap, SoundAliasesAreTheDoubtfulOnesWithoutPoison) {
  constexpr int kCells = 40;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  const auto content = [&] { return random() % 4 == 0 ? Value(None{}) : Value(Poison{}); };
  const auto any = [&] { return static_cast<CellId>(random() % kCells); };
  Heap heap;
  for (int i = 0; i < kCells; ++i) heap.Allocate(content());
  for (int round = 0; round < 60; ++round) {
    heap.AddDoubt(any(), any());
    const Heap::Mark mark = heap.NewMark();
    for (int i = 0; i < 5; ++i) heap.Write(any(), content());
    if (round % 2 == 0) heap.Undo(mark);
    for (CellId cell = 0; cell < kCells; ++cell) {
      std::vector<CellId> expected = heap.DoubtfulAliases(cell);
      std::erase_if(expected, [&](CellId alias) { return heap.Peek(alias).content.is<Poison>(); });
      ASSERT_EQ(heap.SoundAliases(cell), expected);
    }
  }
}

}  // namespace
}  // namespace tsonnx::lowering
