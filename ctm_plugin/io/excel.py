"""Reading Excel and OpenDocument workbooks."""

import io
from collections.abc import Sequence

from ctm_plugin.exceptions import InputError
from ctm_plugin.io.files import read_bytes
from ctm_plugin.io.headers import HEADER_SEARCH_ROWS, Header, find_header, label_columns
from ctm_plugin.io.table import Table
from ctm_plugin.utils import PathLike, is_missing, require_extra

type _Sheet = Sequence[Sequence[object]]


def read_workbook(path: PathLike, required_columns: Sequence[str], source: str) -> Table:
    """Read the only sheet that has `required_columns`."""
    tables = []
    errors = []
    for name, sheet in _parse_sheets(read_bytes(path), source).items():
        try:
            tables.append(_convert_sheet(sheet, required_columns, f"{source}, sheet {name!r}"))
        except InputError as error:
            errors.append(error)
    if not tables:
        raise errors[0]
    if len(tables) > 1:
        raise InputError(
            f"{tables[0].source} and {tables[1].source} both have the required columns. "
            "Save one of them as a separate file."
        )
    return tables[0]


def _parse_sheets(content: bytes, source: str) -> dict[str, _Sheet]:
    """Return each sheet's rows, by the sheet's name."""
    with require_extra("files", source):
        import python_calamine as calamine
    sheets: dict[str, _Sheet] = {}
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            sheets[name] = sheet.to_python(skip_empty_area=False)
    except calamine.CalamineError as error:
        raise InputError(
            f"{source} is truncated, or is not a workbook ({error}). Save it again."
        ) from error
    return sheets


def _convert_sheet(sheet: _Sheet, required_columns: Sequence[str], source: str) -> Table:
    candidates = [
        Header(row, [str(value).strip() for value in values])
        for row, values in enumerate(sheet[:HEADER_SEARCH_ROWS])
    ]
    header = find_header(candidates, required_columns, source)
    data_rows = [
        row for row in range(header.row + 1, len(sheet)) if not all(map(is_missing, sheet[row]))
    ]
    columns = [
        [_convert_value(sheet[row][position]) for row in data_rows]
        for position in range(len(header.names))
    ]
    line_numbers = [row + 1 for row in data_rows]
    return Table(source, label_columns(header.names, columns, source), line_numbers)


def _convert_value(value: object) -> object:
    """Restore integers and missing values, which Excel stores as floats and empty strings."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return None if value == "" else value
