"""New arrays for compiled code, which start on a cache line and take no time to compile.

numba aligns to half a line, and a vector that lies across two takes twice as long to read. It also
compiles `np.empty` anew for each type and shape, in a tenth of a second.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

_LINE = 64


def _allocator(is_cleared: bool) -> Any:
    @intrinsic
    def allocate(typing: Any, shape: Any, dtype: Any) -> Any:
        """`shape` is a tuple, and `dtype` a type such as `np.float64` or an array's dtype."""
        kind = types.Array(dtype.dtype, len(shape), "C")

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            array = context.make_array(kind)(context, builder)
            lengths, strides = cgutils.unpack_tuple(builder, arguments[0]), list[Any]()
            n_bytes = itemsize = cgutils.intp_t(context.get_abi_sizeof(array.data.type.pointee))
            for length in reversed(lengths):
                strides, n_bytes = [n_bytes, *strides], builder.mul(n_bytes, length)
            memory = context.nrt.meminfo_alloc_aligned(builder, n_bytes, _LINE)
            data = context.nrt.meminfo_data(builder, memory)
            if is_cleared:
                cgutils.memset(builder, data, n_bytes, 0)
            typed = builder.bitcast(data, array.data.type)
            return populate_array(array, typed, lengths, strides, itemsize, memory)._getvalue()

        return kind(types.UniTuple(types.intp, len(shape)), dtype), emit

    return allocate


empty, zeros = _allocator(False), _allocator(True)
