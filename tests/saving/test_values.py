"""Whatever a table or a setting can hold comes back from the file as it was."""

import json
from decimal import Decimal
from zoneinfo import ZoneInfo

import dateutil.tz
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal
from version_1 import COLUMNS, VALUES

from tsforecast.data.saving.archive import ArrayReader, ArrayWriter
from tsforecast.data.saving.values import Decoder, Encoder


def round_trip(value):
    arrays = ArrayWriter()
    text = json.dumps(Encoder(arrays).encode(value), allow_nan=False)
    content = np.concatenate([np.empty(0, np.uint8), *arrays.blocks])
    return Decoder(ArrayReader(content, arrays.demand)).decode(json.loads(text))


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_keeps_its_values_and_its_type_as_cells_and_as_an_index(name):
    table = pd.DataFrame({name: COLUMNS[name], 7: [1, 2, 3]})
    for shape in (table, table.iloc[:0], table.set_index(name), table.set_index([name, 7])):
        assert_frame_equal(round_trip(shape), shape, check_exact=True)


@pytest.mark.parametrize("value", VALUES, ids=lambda value: repr(value)[:30])
def test_a_value_comes_back_the_same(value):
    assert repr(round_trip(value)) == repr(value)


def test_a_type_that_has_no_name_keeps_its_values():
    prices = pd.Series([Decimal("1.10"), None], dtype=pd.ArrowDtype(pa.decimal128(5, 2)))
    assert round_trip(prices).dropna().tolist() == [Decimal("1.10")]
    assert round_trip(dateutil.tz.gettz("Europe/Oslo")) == ZoneInfo("Europe/Oslo")


def test_arrays_keep_their_order_in_memory_and_equal_ones_are_stored_once_but_come_back_apart():
    block = np.arange(12.0).reshape(3, 4)
    columns_first, strided, one, twin = round_trip([block.T, block[::2, ::-1], block, block.copy()])
    assert columns_first.flags.f_contiguous and (columns_first == block.T).all()
    assert (strided == block[::2, ::-1]).all()
    assert one.flags.writeable and not np.shares_memory(one, twin)
    Encoder(arrays := ArrayWriter()).encode([block, block.copy()])
    assert arrays.size == block.nbytes
