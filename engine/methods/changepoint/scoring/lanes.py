"""Eight numbers that a kernel works on at once, with the processor's vector instructions.

numba vectorises only the simplest loops, and none that calls exp or log. `Lanes` is an LLVM vector, which LLVM splits
to fit any processor. Operators act lane by lane, and a plain number stands for itself in every lane. A comparison
gives `Flags`, and `where` takes the place of `if`. All of this works only inside a kernel.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model

from engine.core.columns import Array

WIDTH = 8
Lanes: TypeAlias = Any
Flags: TypeAlias = Any

LARGEST_EXPONENT = 700.0
_EXP_SERIES = [1 / math.factorial(power) for power in range(12)]
_LOG_SERIES = [2 / power for power in range(1, 18, 2)]  # of 2 artanh(s) / s, in s²
_FRACTION_BITS, _EXPONENT_BIAS = 52, 1023
_ROUNDER = 1.5 * 2.0**_FRACTION_BITS  # added to a number, it leaves the nearest whole one in the lowest bits
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))

_INT = ir.IntType(32)
_FLOATS, _BITS, _INTS = (ir.VectorType(each, WIDTH) for each in (ir.DoubleType(), ir.IntType(64), _INT))


class _Vector(types.Type):  # type: ignore[misc]
    pass


_LANES, _FLAGS = _Vector("Lanes"), _Vector("Flags")
register_model(_Vector)(
    lambda manager, kind: models.PrimitiveModel(
        manager, kind, _FLOATS if kind == _LANES else ir.VectorType(ir.IntType(1), WIDTH)
    )
)


def lanes_record(fields: str) -> np.dtype[np.void]:
    """A layout whose fields `load` and `store` take. A kernel can also index one by lane."""
    return np.dtype([(name, np.float64, (WIDTH,)) for name in fields.split()])


def zeros(shape: tuple[int, ...], layout: np.dtype[np.void]) -> Array:
    """Such records, placed so that no field straddles two lines of the cache."""
    size, line = math.prod(shape) * layout.itemsize, 8 * WIDTH
    room = np.zeros(size + line, np.uint8)
    return room[-room.ctypes.data % line :][:size].view(layout).reshape(shape)


def _pick(builder: Any, first: Any, second: Any, places: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, len(places)), list(places)))


def _spread(context: Any, builder: Any, kind: Any, _: Any, number: Any) -> Any:
    one = builder.insert_element(_FLOATS(None), context.cast(builder, number, kind, types.float64), _INT(0))
    return _pick(builder, one, one, [0] * WIDTH)


lower_cast(types.Number, _Vector)(_spread)


def _operator(symbol: Any, takes: Any, gives: Any, emit: Callable[..., Any]) -> None:
    class Typing(templates.AbstractTemplate):  # type: ignore[misc]
        def generic(self, given: Sequence[Any], _: Any) -> Any:
            return gives(takes, takes) if takes in given else None

    templates.infer_global(symbol)(Typing)
    lower_builtin(symbol, takes, takes)(lambda context, builder, signature, values: emit(builder, *values))


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.fcmp_ordered(sign, left, right)


for _symbols, _emit in (
    ((operator.add, operator.iadd), ir.IRBuilder.fadd),
    ((operator.sub, operator.isub), ir.IRBuilder.fsub),
    ((operator.mul, operator.imul), ir.IRBuilder.fmul),
    ((operator.truediv,), ir.IRBuilder.fdiv),
):
    for _symbol in _symbols:
        _operator(_symbol, _LANES, _LANES, _emit)
for _sign, _symbol in {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}.items():
    _operator(_symbol, _LANES, _FLAGS, _comparison(_sign))
_operator(operator.and_, _FLAGS, _FLAGS, ir.IRBuilder.and_)
_operator(operator.or_, _FLAGS, _FLAGS, ir.IRBuilder.or_)


def _instruction(gives: Any, *takes: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn a function that writes LLVM into one for kernels. None takes a contiguous array, as its first address."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            given = [
                value if kind else context.make_array(actual)(context, builder, value).data
                for kind, actual, value in zip(takes, signature.args, values, strict=True)
            ]
            return emit(builder, *given) or context.get_dummy_value()

        def typed(*given: Any) -> Any:
            return gives(*(kind or actual for kind, actual in zip(takes, given, strict=True))), generate

        by_count = [lambda _, a: typed(a), lambda _, a, b: typed(a, b), lambda _, a, b, c: typed(a, b, c)]
        definition = by_count[len(takes) - 1]  # numba reads the number of arguments from it
        definition.__name__, definition.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(definition)

    return define


def _call(builder: Any, name: str, *values: Any) -> Any:
    signature = ir.FunctionType(_FLOATS, [_FLOATS] * len(values))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{WIDTH}f64"), values)


def _all(number: float, kind: Any = _FLOATS) -> Any:
    return ir.Constant(kind, [number] * WIDTH)


def _greater(builder: Any, left: Any, right: Any) -> Any:
    """The second, if either is NaN."""
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _lesser(builder: Any, left: Any, right: Any) -> Any:
    """The second, if either is NaN."""
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


def _folded(builder: Any, values: Any, join: Callable[..., Any]) -> Any:
    half = WIDTH
    while half := half // 2:
        values = join(builder, values, _pick(builder, values, values, [place ^ half for place in range(WIDTH)]))
    return builder.extract_element(values, _INT(0))


def _series(builder: Any, coefficients: Sequence[float], x: Any) -> Any:
    """By Estrin's scheme, whose steps need not wait for each other."""
    terms = list(map(_all, coefficients))
    while len(terms) > 1:
        pairs = [terms[start : start + 2] for start in range(0, len(terms), 2)]
        terms = [_call(builder, "fmuladd", pair[1], x, pair[0]) if pair[1:] else pair[0] for pair in pairs]
        x = builder.fmul(x, x)
    return terms[0]


spread = _instruction(_LANES, _LANES)(lambda builder, number: number)
lane = _instruction(types.float64, _LANES, types.intp)(ir.IRBuilder.extract_element)
where = _instruction(_LANES, _FLAGS, _LANES, _LANES)(ir.IRBuilder.select)
maximum = _instruction(_LANES, _LANES, _LANES)(_greater)
minimum = _instruction(_LANES, _LANES, _LANES)(_lesser)
sqrt = _instruction(_LANES, _LANES)(lambda builder, values: _call(builder, "sqrt", values))
highest = _instruction(types.float64, _LANES)(lambda builder, values: _folded(builder, values, _greater))
summed = _instruction(types.float64, _LANES)(lambda builder, values: _folded(builder, values, ir.IRBuilder.fadd))


@_instruction(_LANES, None)
def load(builder: Any, address: Any) -> Any:
    return builder.load(builder.bitcast(address, _FLOATS.as_pointer()), align=8)


@_instruction(types.none, None, _LANES)
def store(builder: Any, address: Any, values: Any) -> None:
    builder.store(values, builder.bitcast(address, _FLOATS.as_pointer()), align=8)


@_instruction(_FLAGS, types.intp)
def only(builder: Any, place: Any) -> Any:
    """Flag that one lane."""
    bit = builder.shl(ir.IntType(WIDTH)(1), builder.trunc(place, ir.IntType(WIDTH)))
    return builder.bitcast(bit, ir.VectorType(ir.IntType(1), WIDTH))


@_instruction(types.intp, _FLAGS)
def bits(builder: Any, flags: Any) -> Any:
    """The flags as a number, with the first lane's lowest. It is 0 if none is set."""
    return builder.zext(builder.bitcast(flags, ir.IntType(WIDTH)), cgutils.intp_t)


@_instruction(types.intp, types.intp)
def first_of(builder: Any, flags: Any) -> Any:
    """The first lane that is set in some `bits`."""
    return builder.cttz(flags, cgutils.false_bit)


@_instruction(_LANES, _LANES)
def floor(builder: Any, values: Any) -> Any:
    """Of numbers from 0 to 2³¹."""
    return builder.sitofp(builder.fptosi(values, _INTS), _FLOATS)


@_instruction(_LANES, None, _LANES, _LANES)
def between(builder: Any, address: Any, cells: Any, shares: Any) -> Any:
    """That share of the way from each of an array's `cells` to the next. Both must lie within it."""
    places, pair = builder.fptosi(cells, _INTS), ir.VectorType(ir.DoubleType(), 2).as_pointer()
    starts = (builder.gep(address, [builder.extract_element(places, _INT(each))]) for each in range(WIDTH))
    parts = [builder.load(builder.bitcast(start, pair), align=8) for start in starts]
    while len(parts) > 2:
        parts = [_pick(builder, a, b, range(2 * a.type.count)) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    here, following = (_pick(builder, parts[0], parts[1], range(side, 2 * WIDTH, 2)) for side in (0, 1))
    return _call(builder, "fmuladd", shares, builder.fsub(following, here), here)


@_instruction(_LANES, _LANES)
def exp(builder: Any, values: Any) -> Any:
    """To 13 figures. The exponent is held within ±LARGEST_EXPONENT."""
    values = _lesser(builder, _greater(builder, values, _all(-LARGEST_EXPONENT)), _all(LARGEST_EXPONENT))
    rounded = _call(builder, "fmuladd", values, _all(1 / math.log(2)), _all(_ROUNDER))
    rest = _call(builder, "fmuladd", builder.fsub(rounded, _all(_ROUNDER)), _all(-math.log(2)), values)
    exponent = builder.add(builder.bitcast(rounded, _BITS), _all(_EXPONENT_BIAS, _BITS))
    power_of_two = builder.bitcast(builder.shl(exponent, _all(_FRACTION_BITS, _BITS)), _FLOATS)
    return builder.fmul(_series(builder, _EXP_SERIES, rest), power_of_two)


@_instruction(_LANES, _LANES)
def log(builder: Any, values: Any) -> Any:
    """To 13 figures, of finite numbers from 1e-307 up."""
    pattern, shift = builder.bitcast(values, _BITS), _all(_FRACTION_BITS, _BITS)
    twos = builder.ashr(builder.sub(pattern, _all(_ROOT_HALF_BITS, _BITS)), shift)
    near_one = builder.bitcast(builder.sub(pattern, builder.shl(twos, shift)), _FLOATS)
    s = builder.fdiv(builder.fsub(near_one, _all(1.0)), builder.fadd(near_one, _all(1.0)))
    rest = builder.fmul(s, _series(builder, _LOG_SERIES, builder.fmul(s, s)))
    return _call(builder, "fmuladd", builder.sitofp(builder.trunc(twos, _INTS), _FLOATS), _all(math.log(2)), rest)
