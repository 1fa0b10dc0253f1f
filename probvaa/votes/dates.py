"""Reads a column of dates, in every order of day and month that the column allows."""

import re
from typing import Literal

import pandas as pd

from probvaa.positions.sheet import Sheet

_Order = Literal["DMY", "MDY", "YMD"]
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b")
_EXPECTED = "a date such as 2024-01-31, which tells this member's last party and name"


def possible_dates(sheet: Sheet, column: int, rows: pd.Index) -> list[pd.Series]:
    """Return the dates of some rows, once for each way in which the whole column can be read."""
    texts = sheet.text(column)
    distinct = texts[rows].drop_duplicates()
    # pandas reads ISO dates, which most files have, in a fraction of dateparser's time.
    iso = pd.to_datetime(distinct, format="ISO8601", errors="coerce", utc=True).dt.tz_localize(None)
    # A spreadsheet that has lost a date's format shows its number of days.
    days = distinct[distinct.str.fullmatch(r"[0-9]{5}")].astype(int)
    iso[days.index] = pd.to_datetime(days, unit="D", origin="1899-12-30")
    readings = []
    for order in _possible_orders(sheet, column, texts.drop_duplicates()):
        dates: dict[str, object] = dict(zip(distinct, iso, strict=True))
        dates |= _written_dates(sheet, column, distinct[iso.isna()], order)
        readings.append(texts[rows].map(dates))
    return readings


def _written_dates(sheet: Sheet, column: int, texts: pd.Series, order: _Order) -> dict[str, object]:
    if texts.empty:
        return {}
    from dateparser.date import DateDataParser  # slow to load

    parser = DateDataParser(
        settings={"DATE_ORDER": order, "STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    )
    dates: dict[str, object] = {}
    for row, text in zip(texts.index, texts, strict=True):
        if (date := parser.get_date_data(text[:100]).date_obj) is None:
            raise sheet.error(row, column, _EXPECTED)
        dates[text] = date.replace(tzinfo=None)
    return dates


def _possible_orders(sheet: Sheet, column: int, texts: pd.Series) -> list[_Order]:
    """Return the orders of day, month and year that fit every date written in numbers."""
    orders: set[_Order] = {"DMY", "MDY", "YMD"}
    has_dots = has_numbers = False
    for row, text in zip(texts.index, texts, strict=True):
        if not (match := _YEAR_LAST.search(text)):
            continue
        first, separator, second, last = match.groups()
        has_dots, has_numbers = has_dots or separator == ".", True
        if int(first) > 12:
            orders -= {"MDY"}
        if int(second) > 12:
            orders -= {"DMY", "YMD"}
        if separator != "-" or len(first + second + last) != 6:  # Sweden writes 24-01-31
            orders -= {"YMD"}
        if not orders:
            raise sheet.error(row, column, "the same order of day and month as the rows above")
    # Those who write 05.01.2024 put the day first.
    return ["DMY"] if "DMY" in orders and (has_dots or not has_numbers) else sorted(orders)
