"""Random programs of views, in-place writes, mixed dtypes, branches and loops must be right or refused.

For a longer hunt: ./dev run python tests/python/test_random_programs.py FIRST_SEED COUNT
"""

import collections
import random
import sys
import textwrap
import warnings

import pytest
import torch

import tsonnx
from support import exported, run

SIZES = [(3, 4), (1, 2), (5, 1), (2, 2)]
AXES = {"x": {0: "n", 1: "m"}, "y": {0: "m"}}

# {a} and {b} are variables, {d} is an axis and {k} a small int. Values stay whole, so results must be exact.
VIEWS = [
    "{a}.transpose(0, -1)", "{a}.unsqueeze({d})", "{a}.squeeze({d})", "{a}.select({d}, 0)", "{a}[-1]", "{a}[1:]",
    "{a}[..., ::2]", "{a}[..., :-1]", "{a}[: x.size(1)]", "{a}.narrow({d}, 0, 1)", "{a}.view(-1)",
    "{a}.reshape(-1)", "{a}.flatten()", "{a}.contiguous()", "{a}.diagonal()", "{a}.chunk(2, {d})[0]",
    "{a}.split(1, {d})[-1]", "{a}.unfold({d}, 1, 2)", "{a}.expand_as({b})", "{a}.detach()", "{a}.float()",
    "{a}.long()", "{a}.type_as({b})", "{a}",
]  # fmt: skip
VALUES = [
    "{a} + {b}", "{a} - {b}", "{a} * {k}", "{a} * 0.5", "-{a}", "{a}.abs()", "{a} > {b}", "{a} + {b}.size({d})",
    "torch.maximum({a}, {b})", "torch.where({a} > {k}, {a}, {b})", "{a}.sum({d})", "{a}.sum({d}, keepdim=True)",
    "{a}.cumsum({d})", "{a}.flip({d})", "{a}.clone()", "{a}.double()", "{a}.int()", "{a} // 2", "{a} % 3",
    "torch.cat([{a}, {b}], {d})", "torch.stack([{a}, {b}], {d})", "torch.zeros_like({a})", "{a}[{a} > {k}]",
    "{a}.repeat(2, 1, 1)", "{a}.roll({k}, {d})",
]  # fmt: skip
# The clones keep a source from overlapping its target, where PyTorch's own result is undefined.
WRITES = [
    "{a}.add_({k})", "{a}.mul_(2)", "{a}.neg_()", "{a}.zero_()", "{a}.fill_({k})", "{a}.clamp_(-2, 2)",
    "{a}.add_({b}.clone())", "{a}.copy_({b}.clone())", "{a}[0] = {k}", "{a}[..., 1:] = {k}",
    "{a}[-1] = {b}.clone()", "{a}[{a} > {k}] = 0", "{a}.masked_fill_({b} > 0, {k})",
]  # fmt: skip
HEADERS = [
    "if bool({a}.sum() > {k}):", "if {a}.size({d}) > 1:", "if x.size(0) == x.size(1):", "for _ in range(2):",
    "for _ in range(x.size({d}) - 1):",
]  # fmt: skip


def inputs_of(size):
    generator = torch.Generator().manual_seed(size[0])
    return torch.randint(-4, 5, size, generator=generator).float(), torch.randint(-4, 5, size[1:], generator=generator)


def source_of(statements, variables):
    body = "\n".join(["u, v = x.clone(), y.clone()", *statements, f"return {', '.join(variables)}"])
    return f"def program(x, y):\n{textwrap.indent(body, '    ')}\n"


def function_of(source):
    scope = {"torch": torch}
    exec(source, scope)
    return scope["program"]


def draw_statement(rng, variables, target):
    def fill(templates):
        a, b = rng.choice(variables), rng.choice(variables)
        return rng.choice(templates).format(a=a, b=b, d=rng.choice([0, 0, 1, -1]), k=rng.randint(0, 3))

    kind = rng.choices(["view", "value", "write", "block"], [4, 3, 4, 2])[0]
    if kind == "block":
        body = [draw_statement(rng, variables, rng.choice(variables)) for _ in range(rng.randint(1, 2))]
        return "\n".join([fill(HEADERS), *(textwrap.indent(statement, "    ") for statement in body)])
    return fill(WRITES) if kind == "write" else f"{target} = {fill(VIEWS if kind == 'view' else VALUES)}"


def draw_program(seed):
    """Keeps the statements that PyTorch accepts at every size, and the blocks that keep every dtype and rank."""
    rng, statements, variables = random.Random(seed), [], ["u", "v"]
    kinds = [(torch.float32, 2), (torch.int64, 1)]
    for attempt in range(rng.randint(4, 14)):
        statement = draw_statement(rng, variables, f"t{attempt}")
        defined = variables + [f"t{attempt}"] * statement.startswith(f"t{attempt} =")
        function = function_of(source_of([*statements, statement], defined))
        try:
            found = [[(t.dtype, t.dim()) for t in function(*inputs_of(size))] for size in SIZES]
        except (RuntimeError, IndexError, TypeError):
            continue
        if all(row[: len(kinds)] == kinds for row in found):
            statements, variables, kinds = [*statements, statement], defined, found[0]
    return source_of(statements, variables)


def judge(seed):
    """Says whether the program was exported, and fails if it was exported wrongly."""
    source = draw_program(seed)
    traceable = seed % 2 and " if " not in source and " for " not in source
    model = function_of(source) if traceable else torch.jit.CompilationUnit(source).program
    for optimize in True, False:
        try:
            with warnings.catch_warnings(action="error", category=tsonnx.ExportWarning):
                proto = exported(model, inputs_of(SIZES[0]), dynamic_axes=AXES, optimize=optimize)
        except (tsonnx.ExportError, tsonnx.ExportWarning):
            return False
        for size in SIZES:
            x, y = inputs_of(size)
            try:
                with torch.jit.optimized_execution(False):
                    expected = list(model(x, y))
            except RuntimeError:  # TorchScript is stricter than Python about assigning to a slice
                continue
            context = (
                f"seed {seed}, size {size}, optimize={optimize}, {'traced' if traceable else 'scripted'}:\n{source}"
            )
            try:
                torch.testing.assert_close(run(proto, x=x, y=y), expected, rtol=0, atol=0)
            except Exception as error:
                raise AssertionError(f"{context}{error}") from error
    return True


@pytest.mark.parametrize("first", range(0, 300, 100))
def test_programs_are_right_and_most_are_exported(first):
    assert sum(map(judge, range(first, first + 100))) >= 60


if __name__ == "__main__":
    counts = collections.Counter()
    for seed in range(int(sys.argv[1]), int(sys.argv[1]) + int(sys.argv[2])):
        try:
            counts["right" if judge(seed) else "refused"] += 1
        except AssertionError as fault:
            counts["wrong"] += 1
            print(fault, end="\n\n")
    print(dict(counts))
    sys.exit(counts["wrong"] > 0)
