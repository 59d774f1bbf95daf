"""Sixteen float32 values as one, for numba, whose own vectoriser is slow on short loops. LLVM fits them to a processor.

Arrays here have one dimension, and no access is checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
FLOAT, WORD, BYTE = ir.FloatType(), ir.IntType(32), ir.IntType(8)
FLOATS, WORDS, BYTES = (ir.VectorType(kind, LANES) for kind in (FLOAT, WORD, BYTE))


class LanesType(types.Type):
    pass


LANES_TYPE = LanesType("lanes")
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


def call(builder: Any, name: str, returns: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(get_or_insert_function(builder.module, kind, f"llvm.{name}"), arguments, **options)


def repeated(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(WORD, count)(None))


def pointer(builder: Any, start: Any, offset: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(start, [offset]), kind.as_pointer())


def emit_prefetch(builder: Any, start: Any, offset: Any) -> None:
    """Into the second-level cache. The address need not be valid."""
    call(builder, "prefetch.p0", ir.VoidType(), pointer(builder, start, offset, BYTE), WORD(0), WORD(2), WORD(1))


def _operation(returns: Any, emit: Callable[..., Any]) -> Any:
    """A function for compiled code. `emit` gets LLVM's builder and the arguments, each array as its address."""

    def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        given = [builder.extract_value(packed[0], at) for at in range(len(signature.args[0]))]
        for at, kind in enumerate(signature.args[0]):
            if isinstance(kind, types.Array):
                given[at] = context.make_array(kind)(context, builder, given[at]).data
            elif isinstance(kind, types.Float):
                given[at] = context.cast(builder, given[at], kind, types.float32)
        result = emit(builder, *given)
        return context.get_dummy_value() if returns is types.none else result

    return intrinsic(lambda context, *kinds: (returns(types.StarArgTuple.from_types(kinds)), generate))


def _store_bytes(b: Any, array: Any, at: Any, whole: Any) -> None:
    b.store(b.trunc(b.fptosi(whole, WORDS), BYTES), pointer(b, array, at, BYTES), align=1)


def _store_halves(b: Any, high: Any, low: Any, at: Any, whole: Any) -> None:
    words = b.fptosi(whole, WORDS)
    for array, half in ((high, b.lshr(words, WORDS(7))), (low, b.and_(words, WORDS(127)))):
        b.store(b.trunc(half, BYTES), pointer(b, array, at, BYTES), align=1)


def _store_quads(b: Any, array: Any, at: Any, *four: Any) -> None:
    words = WORDS(None)
    for place, whole in enumerate(four):
        words = b.or_(words, b.shl(b.and_(b.fptosi(whole, WORDS), WORDS(255)), WORDS(8 * place)))
    b.store(words, pointer(b, array, at, WORDS), align=4)


load = _operation(LANES_TYPE, lambda b, array, at: b.load(pointer(b, array, at, FLOATS), align=4))
store = _operation(types.none, lambda b, array, at, x: b.store(x, pointer(b, array, at, FLOATS), align=4))
prefetch = _operation(types.none, emit_prefetch)
splat = _operation(LANES_TYPE, lambda b, x: repeated(b, x, LANES))
fma = _operation(LANES_TYPE, lambda b, x, y, z: call(b, "fmuladd.v16f32", FLOATS, x, y, z))
magnitude = _operation(LANES_TYPE, lambda b, x: call(b, "fabs.v16f32", FLOATS, x))
rounded = _operation(LANES_TYPE, lambda b, x: call(b, "rint.v16f32", FLOATS, x))
higher = _operation(LANES_TYPE, lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
lower = _operation(LANES_TYPE, lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
highest = _operation(types.float32, lambda b, x: call(b, "vector.reduce.fmax.v16f32", FLOAT, x, fastmath=["nnan"]))
total = _operation(
    types.float32, lambda b, x: call(b, "vector.reduce.fadd.v16f32", FLOAT, FLOAT(-0.0), x, fastmath=["reassoc"])
)
# These three store whole numbers: a byte each; 14 bits as two bytes of 7; a byte from each of four in every word.
store_bytes, store_halves, store_quads = (
    _operation(types.none, f) for f in (_store_bytes, _store_halves, _store_quads)
)


def _define(symbol: Any, instruction: str) -> None:
    apply = _operation(LANES_TYPE, lambda b, x, y: getattr(b, instruction)(x, y))
    overload(symbol, inline="always")(lambda x, y: (lambda x, y: apply(x, y)) if x == y == LANES_TYPE else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
