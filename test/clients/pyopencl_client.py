"""An ordinary PyOpenCL program. It runs the parts named as arguments and checks them with NumPy."""
import argparse

import numpy as np
import pyopencl as cl  # type: ignore[import]
import pyopencl.array as cla  # type: ignore[import]
from pyopencl.algorithm import RadixSort  # type: ignore[import]
from pyopencl.scan import InclusiveScanKernel  # type: ignore[import]

queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()))
numbers = np.random.default_rng(1).integers(0, 1000, 300_007, dtype=np.int32)


def arithmetic() -> None:
    array = cla.to_device(queue, numbers)
    np.testing.assert_array_equal((array * array + array).get(), numbers * numbers + numbers)


def reduction() -> None:
    assert cla.sum(cla.to_device(queue, numbers)).get() == numbers.sum()


def scan() -> None:
    array = cla.to_device(queue, numbers)
    InclusiveScanKernel(queue.context, np.int32, "a + b", neutral="0")(array)
    np.testing.assert_array_equal(array.get(), numbers.cumsum())


def sort() -> None:
    sorter = RadixSort(queue.context, "int *keys", key_expr="keys[i]", sort_arg_names=["keys"])
    (result,), _ = sorter(cla.to_device(queue, numbers), key_bits=10)
    np.testing.assert_array_equal(result.get(), np.sort(numbers))


def linear_ids() -> None:
    """Uses a built-in of OpenCL C 2.0 with no -cl-std, which PoCL accepts."""
    source = """kernel void number(global int *out) {
                  out[get_global_linear_id()] = get_global_linear_id();
                }"""
    array = cla.empty(queue, 64 * 64, np.int32)
    cl.Program(queue.context, source).build().number(queue, (64, 64), (8, 8), array.data)
    np.testing.assert_array_equal(array.get(), np.arange(64 * 64))


parts = {f.__name__: f for f in (arithmetic, reduction, scan, sort, linear_ids)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="+", choices=parts)
for part in parser.parse_args().parts:
    parts[part]()
