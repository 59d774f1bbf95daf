"""The innermost step of an int8 product: a few rows times one panel, with the sums in registers.

A panel is int32 (HEADER + inputs / 4, COLUMNS). Its first rows hold what each column's sum starts from, then its scale
and its bias as float32. Each further word holds four successive inputs' levels.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from ray_summ.decoding.int8.lanes import BYTE, FLOAT, WORD, call, emit_prefetch, pointer, repeated

START, SCALE, BIAS, HEADER = range(4)
INDEX = ir.IntType(64)


class Instructions(NamedTuple):
    feature: str
    words: int  # in a register
    across: int  # registers in a row of a tile
    rows: int
    names: tuple[str, ...]  # one that sums four products of bytes, or two that sum pairs
    zero: int = 128  # x86 wants one side unsigned
    register: str = "v"  # in LLVM's constraints

    @property
    def weight_levels(self) -> int:
        """Pairs of products are summed in 16 bits, which only 7-bit weights cannot overflow."""
        return 127 if len(self.names) == 1 else 63


CHOICES = (
    Instructions("+avx512vnni", 16, 4, 6, ("x86.avx512.vpdpbusd.512",)),
    Instructions("+avx512bw", 16, 4, 5, ("x86.avx512.pmaddubs.w.512", "x86.avx512.pmaddw.d.512")),
    Instructions("+avxvnni", 8, 2, 6, ("x86.avx512.vpdpbusd.256",)),
    Instructions("+avx2", 8, 2, 4, ("x86.avx2.pmadd.ub.sw", "x86.avx2.pmadd.wd")),
    Instructions("ASIMDDP", 4, 4, 5, ("sdot",), zero=0, register="w"),
)
_features = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
# On Arm, LLVM does not list the dot product among the features that it finds, and numpy does.
_simd = np.show_config(mode="dicts")["SIMD Extensions"]
_features += [*_simd.get("baseline", ()), *_simd.get("found", ())]
IS_SUPPORTED = any(choice.feature in _features for choice in CHOICES)
HOST = next((choice for choice in CHOICES if choice.feature in _features), CHOICES[0])
COLUMNS, ROWS, ZERO, WEIGHT_LEVELS = HOST.words * HOST.across, HOST.rows, HOST.zero, HOST.weight_levels
WORDS, FLOATS, BYTES = (
    ir.VectorType(WORD, HOST.words),
    ir.VectorType(FLOAT, HOST.words),
    ir.VectorType(BYTE, 4 * HOST.words),
)
binding.initialize_native_asmparser()


@intrinsic
def multiply_tile(typing: Any, levels: Any, scales: Any, panel: Any, out: Any, ahead: Any, stride: Any) -> Any:
    """Fills the first COLUMNS of `out` from up to ROWS rows of `levels`, which have `scales`.

    Meanwhile it prefetches from `ahead` bytes past the panel's start, `stride` bytes for each of the panel's rows.
    """

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        arrays = [context.make_array(signature.args[at])(context, builder, given[at]) for at in range(4)]
        rows = builder.extract_value(arrays[0].shape, 0)
        for count in range(1, ROWS + 1):
            with builder.if_then(builder.icmp_signed("==", rows, INDEX(count))):
                _emit_tile(builder, count, *arrays, *given[4:])
        return context.get_dummy_value()

    return types.none(levels, scales, panel, out, types.int64, types.int64), generate


def _emit_tile(b: Any, count: int, levels: Any, scales: Any, panel: Any, out: Any, ahead: Any, stride: Any) -> None:
    def row_starts(array: Any, kind: Any) -> list[Any]:
        start, length = b.bitcast(array.data, BYTE.as_pointer()), b.extract_value(array.strides, 0)
        return [pointer(b, start, b.mul(length, INDEX(row)), kind) for row in range(count)]

    def panel_row(row: Any, kind: Any) -> list[Any]:
        start = pointer(b, panel.data, b.mul(row, INDEX(COLUMNS)), kind)
        return [b.load(b.gep(start, [INDEX(part)]), align=4) for part in range(HOST.across)]

    starts, inputs = panel_row(INDEX(START), WORDS), row_starts(levels, WORD)
    sums = [[cgutils.alloca_once_value(b, start) for start in starts] for _ in range(count)]
    wanted = b.gep(b.bitcast(panel.data, BYTE.as_pointer()), [ahead])
    with cgutils.for_range(b, b.sub(b.extract_value(panel.shape, 0), INDEX(HEADER))) as loop:
        for line in range(lines := COLUMNS // 16):
            emit_prefetch(b, wanted, b.add(b.mul(loop.index, stride), b.udiv(b.mul(stride, INDEX(line)), INDEX(lines))))
        weights = panel_row(b.add(loop.index, INDEX(HEADER)), WORDS)
        for row, own in zip(inputs, sums, strict=True):
            four = repeated(b, b.load(b.gep(row, [loop.index]), align=1), HOST.words)
            for weight, kept in zip(weights, own, strict=True):
                b.store(_add_products(b, b.load(kept), four, weight), kept)
            # Or LLVM loads every row's inputs first, and runs out of registers.
            b.asm(ir.FunctionType(ir.VoidType(), [WORDS]), "", f"{HOST.register},~{{memory}}", [b.load(own[-1])], True)
    columns = list(zip(panel_row(INDEX(SCALE), FLOATS), panel_row(INDEX(BIAS), FLOATS), strict=True))
    for row, target in enumerate(row_starts(out, FLOATS)):
        row_scale = repeated(b, b.load(b.gep(scales.data, [INDEX(row)])), HOST.words)
        for part, (scale, bias) in enumerate(columns):
            scaled = b.fmul(b.sitofp(b.load(sums[row][part]), FLOATS), scale)
            result = call(b, f"fmuladd.v{HOST.words}f32", FLOATS, scaled, row_scale, bias)
            b.store(result, b.gep(target, [INDEX(part)]), align=4)


def _add_products(b: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    first, *second = HOST.names
    if first == "sdot":
        kind = ir.FunctionType(WORDS, [WORDS] * 3)
        code = ".arch_extension dotprod\nsdot $0.4s, $2.16b, $3.16b"
        return b.asm(kind, code, "=w,0,w,w", [sums, inputs, weights], False)
    if not second:
        return call(b, first, WORDS, sums, inputs, weights)
    inputs, weights = b.bitcast(inputs, BYTES), b.bitcast(weights, BYTES)
    shorts = ir.VectorType(ir.IntType(16), 2 * HOST.words)
    return b.add(sums, call(b, second[0], WORDS, call(b, first, shorts, inputs, weights), shorts(1)))
