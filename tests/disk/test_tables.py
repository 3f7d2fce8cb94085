import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from partwise.disk.tables import read_rows

LISTS = ['["elm", "oak"]', "['elm', 'oak']", "elm|oak", "elm;oak"]
cells = st.sampled_from(["oak", "a.jpg", "red, dark", "1,5", "Anna's", '5" nail', "é", "two\nlines", *LISTS])


@settings(max_examples=150)
@given(
    st.lists(st.tuples(cells, cells), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from([[], [["My trees", "", ""]], [["Trees, in 2024", "", ""], ["", "", ""]]]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_spreadsheet_writes_is_read_back(tmp_path_factory, records, separator, titles, quoting):
    rows = [*titles, ["id", "first", "second"], *([str(n), *record] for n, record in enumerate(records))]
    csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting).writerows(rows)
    (path := tmp_path_factory.getbasetemp() / "any.csv").write_bytes(text.getvalue().encode("utf-8-sig"))
    assert list(read_rows(path)) == [(number, row) for number, row in enumerate(rows, 1) if any(row)]


@pytest.mark.parametrize("above", ["", "sep=;\n", "Trees, by me\nand you\n\n"])
def test_decimal_commas_and_lines_above_the_header_do_not_hide_semicolons(tmp_path, above):
    (tmp_path / "t.csv").write_text(above + "tree;height\n" + "oak;1,5\n" * 6)
    assert list(read_rows(tmp_path / "t.csv"))[-1][1] == ["oak", "1,5"]
