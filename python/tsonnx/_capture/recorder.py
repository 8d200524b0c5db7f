"""Writes one call of a model to a tape."""

import contextlib
import sys
import threading
from builtins import len  # the real one, which is faster than its patch
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tsonnx import _native, _torch
from tsonnx._capture import sites
from tsonnx._capture.memory import IdentityMap, Memory, Tensors, geometry
from tsonnx._capture.symbols import SYMBOLS, Node, symbol
from tsonnx._capture.tape import Kind, Read, ReadForm, Result, Site, Step
from tsonnx._diagnostics import ExportError, refusal

# What a value is computed from is a set of sources, held in the bits of an int.
VARIES = 1  # anything that can differ from the example's
CONTENTS = 2  # the elements of an input, or a random number
FIRST_FREE_SOURCE = 4  # and above: a number that is an input, or an attribute that may be state

_PLAIN = frozenset({int, float, bool, str, type(None)})
_NUMBERS = (ReadForm.NUMBER, ReadForm.INDEX)
_COMPARABLE = (*_NUMBERS, ReadForm.KEY)  # each place that reads one may compare it with other numbers


class _Current(threading.local):
    recorder: "Recorder | None" = None
    is_exporting = False


current = _Current()


class CannotBeTold(Exception):
    """The recording was to take one side of a guard, but only the true answer can be given there."""


class Uses:
    """What some operands hold."""

    __slots__ = ("has_symbols", "results", "sources", "tensors")

    def __init__(self) -> None:
        self.sources = 0
        self.tensors: list[Tensor] = []
        self.results: list[Result] = []  # but for those of symbols
        self.has_symbols = False


class ForwardStep(NamedTuple):
    """What the backward pass of an operator may use of it."""

    sizes: list[Any]  # of its results, and then of its operands from the last to the first
    results: dict[tuple[Memory, Any], Result]  # by memory and geometry


class Recorder:
    def __init__(
        self,
        answers: Mapping[int, Any],
        operators: dict[str, _native.Operator],
        protect: Callable[[Tensor], None],
        on_symbol: Callable[[object], None],
    ) -> None:
        """`answers` are told to the reads at these positions. `protect` gets a tensor from outside before a write."""
        self.steps: list[Step] = []
        self.tensors = Tensors()
        self.outside_sources = IdentityMap[int]()  # of the tensors that no step made
        self.container_sources: dict[int, int] = {}  # by identity; asking for its length reads one
        self.module_path = ""
        self.sources_read = 0
        self.was_told = self.could_not_tell = False
        self.failed_steps: list[Result] = []  # the model may have caught that, and gone on
        self.has_failed = False  # in any call into PyTorch
        self.uses_autograd = self.pins_all_sizes = self.has_used_script = False
        self.contents_read: list[Any] = []  # the answers to the reads of contents
        self.answers_on_contents: Iterator[Any] = iter(())  # those of another recording, whose steps may lie elsewhere
        self.forward_steps: dict[int, ForwardStep] = {}  # by the number of the node that autograd made for each
        self.final_checks: dict[Any, Callable[[], None]] = {}  # which run once the model has returned, and may refuse
        self.draws: list[tuple[bytes, Site]] = []
        self.last_call: tuple[int, Any] = (-1, None)  # the position of the last operator that ran, and that operator
        self.protect, self.on_symbol = protect, on_symbol
        self._answers, self._operators = answers, operators
        self._size_operator = self.operator("aten::size.int")
        self._outside = IdentityMap[tuple[None, Memory]]()
        self._shared_unseen: set[Memory] = set()  # by autograd
        self._sources: list[int] = []  # by position
        self._rank_doubts: dict[Result, tuple[Callable[[], object], ...]] = {}  # what a read of its rank must ask first
        self._open_doubts: set[Callable[[], object]] = set()  # those that no read has asked yet
        self._sizes: dict[tuple[Result, int], Any] = {}
        self._answers_given: dict[tuple[Result, ReadForm], Any] = {}
        self._blame = sites.Blame(sys._getframe(1))
        self._site: Site = ("", 0, "")

    def is_listening(self) -> bool:
        return current.recorder is self

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        current.recorder, current.is_exporting = self, True
        try:
            yield
        finally:
            current.recorder, current.is_exporting = None, False
            del self._blame
            self._sizes.clear()
            self.forward_steps.clear()
            self._rank_doubts.clear()
            self._open_doubts.clear()

    def site(self) -> Site:
        """Steps in a row at one site share its tuple, which C++ converts once."""
        site = (*self._blame.line(), self.module_path)
        if site != self._site:
            self._site = site
        return self._site

    def refusal(self, reason: str, hint: str = "") -> ExportError:
        file, line, path = self.site()
        return refusal(reason, hint, file=file, line=line, module_path=path)

    # Steps.

    def add(
        self,
        kind: Kind,
        operands: Sequence[Any],
        detail: Any = None,
        *,
        sources: int = 0,
        site: Site | None = None,
        uses: Uses | None = None,
    ) -> Result:
        uses = uses or Uses()
        converted = [operand if type(operand) in _PLAIN else self._operand(operand, uses) for operand in operands]
        result = Result(len(self.steps))
        self.steps.append(Step(kind, converted, site or self.site(), detail))
        self._sources.append(sources | uses.sources)
        if self._open_doubts and uses.results:
            doubts = [doubt for used in uses.results for doubt in self._rank_doubts.get(used, ())]
            self._rank_doubts[result] = tuple(doubt for doubt in dict.fromkeys(doubts) if doubt in self._open_doubts)
        return result

    def operator(self, key: str) -> _native.Operator:
        return self._operators.get(key) or self._operators.setdefault(key, _native.Operator(key))

    def add_operator(self, key: str, operands: Sequence[Any], sources: int = 0) -> Result:
        return self.add(Kind.OPERATOR, operands, self.operator(key), sources=sources)

    def add_item(self, container: Result, index: int) -> Result:
        return self.add(Kind.ITEM, (container, index), site=self.steps[container].site)

    def erase(self, position: int) -> None:
        """Leaves a step that does nothing, so that positions stay."""
        self.steps[position] = Step(Kind.ITEM, ((None,), 0), self.steps[position].site)

    def rewrite(self, position: int, operands: Sequence[Any]) -> None:
        """Gives a recent step other operands."""
        uses = Uses()
        self.steps[position] = self.steps[position]._replace(operands=self._operand(list(operands), uses))
        self._sources[position:] = [sources | uses.sources for sources in self._sources[position:]]
        self._answers_given.clear()

    def _operand(self, value: Any, uses: Uses) -> Any:
        kind = type(value)
        if kind is list or kind is tuple:
            return kind([item if type(item) in _PLAIN else self._operand(item, uses) for item in value])
        if isinstance(value, Tensor):
            uses.tensors.append(value)
            result, memory = self._locate(value)
            uses.sources |= memory.sources
            if result is None:
                uses.sources |= self.outside_sources.get(value) or 0
                return value
            value, kind = result, Result
        if kind is Result:
            uses.sources |= self._sources[value]
            uses.results.append(value)
        elif isinstance(value, SYMBOLS):
            node: Any = value.node
            uses.has_symbols = True
            if node.recorder is not self:
                return node.value
            uses.sources |= self._sources[node.result]
            return node.result
        elif isinstance(value, (list, tuple)):
            return self._operand(list(value) if isinstance(value, list) else tuple(value), uses)
        elif isinstance(value, dict):
            return {key: self._operand(item, uses) for key, item in value.items()}
        return value

    # Tensors.

    def _locate(self, tensor: Tensor) -> tuple[Result | None, Memory]:
        if known := self.tensors.results.get(tensor) or self._outside.get(tensor):
            return known
        with _torch.without_function_modes():
            memory = self.tensors.memory_of(tensor, is_outside=True)
            if memory.is_outside:
                return self._outside.set(tensor, (None, memory))
            result = memory.views.get(geometry(tensor))  # as from nn.Parameter(x) or x.as_subclass()
        if result is None:
            raise self.refusal(
                "a tensor shares its memory with one that the model computed, but no operator made it",
                "keep it out of NumPy and DLPack, or clone() it before giving it another class",
            )
        return self.tensors.results.set(tensor, (result, memory))

    def sources_of(self, value: Any) -> int:
        self._operand(value, uses := Uses())
        return uses.sources

    def note_write(self, tensor: Tensor, step: Result) -> None:
        """Call it before the write."""
        memory = self._locate(tensor)[1]
        if self.pins_all_sizes and memory in self._shared_unseen:
            raise self.refusal(
                "the code takes a gradient through a write to a tensor that may share its memory with a reshaped one",
                "compute a new tensor, or use view() where you have reshape(), flatten() or contiguous()",
            )
        if memory.is_outside:
            self.protect(tensor)
        memory.sources |= self._sources[step]

    def add_source(self, step: Result, sources: int) -> None:
        self._sources[step] |= sources

    def bind(self, value: Any, result: Result) -> Any:
        """Ties what a step gave to its result, and returns what the model gets for it."""
        if isinstance(value, Tensor):
            self.tensors.bind(value, result)
        elif isinstance(value, tuple):
            items = [self.bind(item, self.add_item(result, i)) for i, item in enumerate(value)]
            return tuple.__new__(type(value), items) if hasattr(value, "_fields") else tuple(items)
        elif isinstance(value, list):
            self.pin(result, len(value), "the number of pieces", ReadForm.LENGTH)
            return self.bind_items(value, result)
        elif isinstance(value, dict):
            self.pin(
                self.add_operator("aten::len.Dict_str", (result,)), len(value), "the number of entries", ReadForm.OTHER
            )
            getter = "aten::__getitem__.Dict_str"
            return {key: self.bind(item, self.add_operator(getter, (result, key))) for key, item in value.items()}
        elif type(value) is bool:
            return self.guard(result, value)
        elif type(value) in (int, float):
            return symbol(Node(self, result, value)) if self._sources[result] & VARIES else value
        elif isinstance(value, (str, complex)):
            return self.pin(result, value, f"a {type(value).__name__}", ReadForm.OTHER)
        return value

    def bind_items(self, items: list[Any], result: Result) -> list[Any]:
        return [self.bind(item, self.add_operator("aten::__getitem__.t", (result, i))) for i, item in enumerate(items)]

    # Reads.

    def guard(self, result: Result, value: bool, *, can_be_told: bool = True, form: ReadForm = ReadForm.OTHER) -> bool:
        answer: bool = self._read(Kind.GUARD, result, Read(value, form=form, can_be_told=can_be_told))
        return answer

    def pin(self, subject: Result | Tensor, value: Any, how: str, form: ReadForm) -> Any:
        """Notes that the code has got `value` from the subject, and returns what it is to get."""
        return self._read(Kind.PIN, subject, Read(value, how, form, can_be_told=form in _NUMBERS))

    def _read(self, kind: Kind, subject: Any, read: Read) -> Any:
        sources = self.sources_of(subject)
        if not sources & VARIES:
            return read.answer
        key = (subject, read.form) if type(subject) is Result else None
        if key in self._answers_given and read.form not in _COMPARABLE:
            return self._answers_given[key]
        told = self._answers.get(len(self.steps), self._answers_given.get(key, read.answer) if key else read.answer)
        if sources & CONTENTS:
            told = next(self.answers_on_contents, told)
        if told is not read.answer and type(told) is type(read.answer) and told != read.answer:
            if not read.can_be_told:
                self.could_not_tell = True
                raise CannotBeTold
            self.was_told, read = True, read._replace(answer=told)
        if kind is Kind.PIN and read.form in _COMPARABLE:
            read = read._replace(landmarks=sites.landmarks(sites.caller(), keys=read.form is ReadForm.KEY))
        self.add(kind, (subject,), read)
        self.sources_read |= sources
        if sources & CONTENTS:
            self.contents_read.append(read.answer)
        if key:
            self._answers_given[key] = read.answer
        return read.answer

    def size(self, tensor: Tensor, axis: int) -> Any:
        """The axis may count from the end, which holds for any rank."""
        return self._size(self._varying_result(tensor), axis, tensor.size(axis))

    def sizes(self, tensor: Tensor) -> list[Any]:
        self.rank(tensor)
        result = self._varying_result(tensor)
        return [self._size(result, axis, size) for axis, size in enumerate(tensor.shape)]

    def _varying_result(self, tensor: Tensor) -> Result | None:
        result = self._locate(tensor)[0]
        return result if result is not None and self._sources[result] & VARIES else None

    def _size(self, result: Result | None, axis: int, size: int) -> Any:
        if result is None:
            return size
        if (known := self._sizes.get((result, axis))) is None:
            step = Result(len(self.steps))
            site = self.site() if self.steps[result].kind is Kind.INPUT else self.steps[result].site
            self.steps.append(Step(Kind.OPERATOR, (result, axis), site, self._size_operator))
            self._sources.append(self._sources[result] & ~CONTENTS)
            known = self._sizes[result, axis] = symbol(Node(self, step, size))
        return known

    def rank(self, tensor: Tensor) -> int:
        if self._open_doubts and (result := self._locate(tensor)[0]) is not None:
            for settle in self._rank_doubts.get(result, ()):
                if settle in self._open_doubts:
                    settle()
                    self._open_doubts.discard(settle)
        return tensor.dim()

    def doubt_rank(self, step: Result, settle: Callable[[], object]) -> None:
        """`settle` adds the guards that fix the rank of the step's result, if the code ever asks for a rank from it."""
        self._rank_doubts[step] = (*self._rank_doubts.get(step, ()), settle)
        self._open_doubts.add(settle)

    def pin_sizes(self, tensors: Sequence[Tensor], how: str) -> None:
        """For code that sees the real tensors, and so cannot be told other sizes."""
        for tensor in tensors:
            self._pin_symbols(self.sizes(tensor), how)

    def _pin_symbols(self, sizes: Sequence[Any], how: str) -> None:
        for size in sizes:
            if isinstance(size, SYMBOLS):
                self._read(Kind.PIN, size.node.result, Read(size.node.value, how, ReadForm.NUMBER))

    # Autograd.

    def note_forward(self, operands: list[Tensor], results: list[Tensor]) -> None:
        """Call it after an operator that has run under autograd."""
        self.pin_sizes(operands + results, "autograd")
        if any(tensor.requires_grad for tensor in operands):
            sizes = [size for tensor in results + operands[::-1] for size in self.sizes(tensor)]
            located = [(*self._locate(tensor), geometry(tensor)) for tensor in results]
            made = {(memory, view): result for result, memory, view in located if result is not None}
            self.forward_steps.setdefault(_torch.number_of_next_node() - 1, ForwardStep(sizes, made))

    def hide_sharing(self, *tensors: Tensor) -> None:
        """They may be views of each other, which autograd does not know."""
        self._shared_unseen.update(self._locate(tensor)[1] for tensor in tensors)

    def recall_forward(self, operands: list[Tensor]) -> None:
        """Call it before an operator that may be part of a backward pass.

        A number is fitted to the latest pin that explains it, and two sizes may be equal in every recording, as under
        a mask that keeps everything. So the sizes that the node has kept are pinned again.
        """
        node = _torch.running_backward_node()
        if node is None or (forward := self.forward_steps.get(_torch.number_of_node(node))) is None:
            return
        self._pin_symbols(forward.sizes, "autograd")
        for tensor in operands:  # a saved result comes back as another object
            if self.tensors.results.get(tensor) is None and tensor.layout is torch.strided:
                memory = self.tensors.memory_of(tensor, is_outside=True)
                if (result := forward.results.get((memory, geometry(tensor)))) is not None:
                    self.tensors.results.set(tensor, (result, memory))
