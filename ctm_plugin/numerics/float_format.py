"""Formatting float32 matrices as CSV, which with pandas takes longer than inferring them."""

import numpy as np

from ctm_plugin.numerics.jit import inlined, kernel

_MAX_FIELD_BYTES = 17  # bounds a sign, nine digits, "0.000" or an exponent, and the delimiter
_POWERS_OF_TEN = 10.0 ** np.arange(-60, 61)
_ZERO, _POINT, _COMMA, _MINUS, _PLUS, _EXPONENT_MARK, _NEWLINE = b"0.,-+e\n"


def format_csv_rows(matrix: np.ndarray) -> list[str]:
    """Return each row of a finite matrix as comma-separated values that round-trip as float32."""
    matrix = np.require(matrix, np.float32, ["C", "W"])
    buffer = np.empty(matrix.size * _MAX_FIELD_BYTES, np.uint8)
    byte_count = _write_rows(matrix, _POWERS_OF_TEN, buffer)
    return str(buffer[:byte_count].data, "ascii").splitlines()


@inlined
def _write_digits(
    number: int, digit_count: int, point_index: int, out: np.ndarray, offset: int
) -> int:
    """Write `number` zero-padded, with a point before `point_index`. Return the end offset."""
    for index in range(digit_count - 1, -1, -1):
        number, digit = divmod(number, 10)
        out[offset + index + (index >= point_index)] = _ZERO + digit
    has_point = point_index < digit_count
    if has_point:
        out[offset + point_index] = _POINT
    return offset + digit_count + has_point


@inlined
def _round_to_decimal(magnitude: np.float32, powers_of_ten: np.ndarray) -> tuple[int, int, int]:
    """Return the shortest significand of 7 to 9 digits that round-trips, its length and exponent.

    The exponent is that of the first digit.
    """
    unit_index = len(powers_of_ten) // 2
    exponent = int(np.floor(np.log10(np.float64(magnitude)))) if magnitude else 0
    for digit_count in range(7, 10):
        scale = powers_of_ten[unit_index + digit_count - 1 - exponent]
        significand = int(magnitude * scale + 0.5)
        if np.float32(significand / scale) == magnitude:
            break
    if significand >= powers_of_ten[unit_index + digit_count]:  # 9.99... was rounded up to 10
        significand //= 10
        exponent += 1
    return significand, digit_count, exponent


@inlined
def _write_float(value: np.float32, powers_of_ten: np.ndarray, out: np.ndarray, offset: int) -> int:
    """Write `value` in positional or scientific notation. Return the end offset."""
    if value < 0:
        out[offset] = _MINUS
        offset += 1
    significand, digit_count, exponent = _round_to_decimal(abs(value), powers_of_ten)
    is_positional = -4 <= exponent < 6
    # Strip trailing zeros, but leave one decimal in positional notation.
    min_digit_count = max(exponent + 2, 1) if is_positional else 1
    while digit_count > min_digit_count and significand % 10 == 0:
        significand //= 10
        digit_count -= 1
    if is_positional:
        padded_count = digit_count - min(exponent, 0)
        return _write_digits(significand, padded_count, max(exponent, 0) + 1, out, offset)
    offset = _write_digits(significand, digit_count, 1, out, offset)
    out[offset] = _EXPONENT_MARK
    out[offset + 1] = _MINUS if exponent < 0 else _PLUS
    return _write_digits(abs(exponent), 2, 2, out, offset + 2)


@kernel
def _write_rows(matrix: np.ndarray, powers_of_ten: np.ndarray, out: np.ndarray) -> int:
    """Write `matrix` to `out` as ASCII lines, and return the byte count.

    matrix: (row_count, column_count) float32
    out: (matrix.size * _MAX_FIELD_BYTES,) uint8
    """
    offset = 0
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            offset = _write_float(matrix[row, column], powers_of_ten, out, offset)
            out[offset] = _COMMA
            offset += 1
        out[offset - 1] = _NEWLINE
    return offset
