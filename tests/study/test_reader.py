import contextlib
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from partwise.errors import PartwiseError
from partwise.study.reader import read_responses
from partwise.study.responses import Response

PLAIN = """\
participant,image,concept,rank,model_weight,rating
P1,a,head,1,0.75,4
P1,a,tail,2,0.25,4
P2,a,head,2,0.75,
P2,a,tail,1,0.25,
"""
EXPECTED = [
    Response("P1", "a", ("head", "tail"), (0.75, 0.25), 4),
    Response("P2", "a", ("tail", "head"), (0.25, 0.75), None),
]
HEADER, BODY = PLAIN.split("\n", 1)

SAVED_AGAIN = {
    "as it is": PLAIN,
    "byte-order mark and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old Mac line ends": PLAIN.replace("\n", "\r"),
    "tabs": PLAIN.replace(",", "\t"),
    "semicolons and decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"0\.(\d+)", r'"0,\1"', PLAIN),
    "separator hint": "sep=;\n" + PLAIN.replace(",", ";"),
    "title rows": 'Bird study; "final",,\n\n' + PLAIN,
    "empty rows": PLAIN.replace("P2,a,head", "\n,,,,,\n  \nP2,a,head") + ",,,,,\n",
    "header as words": "Participant ,IMAGE,Concept,Rank,Model Weight,Rating\n" + BODY,
    "letter case": PLAIN.replace("P2,a,head", "P2,A,HEAD"),
    "spaces": PLAIN.replace(",", " , "),
    "number formats": PLAIN.replace(",1,", ",1.0,").replace("0.75", "7.5E-01").replace("0.25", "25%"),
    "extra columns": "".join(f"note,{line},\n" for line in PLAIN.splitlines()),
    "columns reversed": "".join(",".join(line.split(",")[::-1]) + "\n" for line in PLAIN.splitlines()),
    "rows sorted by concept": "\n".join([HEADER, *sorted(BODY.splitlines(), key=lambda line: line[5:])]),
}

BROKEN = [
    ("", "row 1: the header lacks participant"),
    (HEADER, "has no answers"),
    (PLAIN.replace("model_weight", "weight"), "row 1: the header lacks model_weight"),
    (PLAIN.replace("rating", "rating,rank"), "row 1: the header has rank twice"),
    (PLAIN.replace("tail,2", "tail,second"), "row 3: rank is 'second'"),
    (PLAIN.replace("tail,2", "tail,1.5"), "row 3: rank is '1.5'"),
    (PLAIN.replace("tail,2", "tail,1"), "row 3: rank 1 repeats row 2"),
    (PLAIN.replace("tail,2", "tail,3"), "row 3: rank is 3"),
    (PLAIN.replace("0.25,4", "nan,4"), "row 3: model_weight is 'nan'"),
    (PLAIN.replace("0.25,4", "-0.25,4"), "row 3: model_weight is '-0.25'"),
    (PLAIN.replace("0.25,4", "0,25,4"), "row 3: it has 7 cells"),
    (PLAIN.replace("0.25,4", "0.25,6"), "row 3: rating is '6'"),
    (PLAIN.replace("0.25,4", "0.25,3"), "row 3: rating differs from row 2"),
    ("Title\n\n" + PLAIN.replace("P2,a,head", ",a,head"), "row 6: participant is empty"),
    (PLAIN + "P1,a,head,1,0.75,4\n", "row 6: concept 'head' repeats row 2"),
    (PLAIN.replace("P2,a,head,2,0.75,\n", ""), "row 4: participant 'P2' on image 'a' has no row for 'head'"),
    (PLAIN + "P3,b,head,1,1,3\n", "row 6: participant 'P3' on image 'b' has one part"),
    (PLAIN[:-3], "row 5: it has 5 cells"),
    (f"version,{HEADER}\n2,P1,a,head,1,0.75,4", "row 2: it was exported by a newer Partwise"),
    (f"excluded,{HEADER}\nmaybe,P1,a,head,1,0.75,4", "row 2: excluded is 'maybe'"),
]


@pytest.fixture
def read(tmp_path):
    def from_bytes(contents: bytes) -> list[Response]:
        (tmp_path / "answers.csv").write_bytes(contents)
        return read_responses(tmp_path / "answers.csv")

    return from_bytes


@pytest.mark.parametrize("form", SAVED_AGAIN)
def test_a_file_saved_again_reads_the_same(read, form):
    assert read(SAVED_AGAIN[form].encode()) == EXPECTED


def test_names_in_a_windows_code_page_stay_apart(read):
    responses = read(PLAIN.replace("P1", "é").replace("P2", "è").encode("cp1252"))
    assert [response.concepts for response in responses] == [("head", "tail"), ("tail", "head")]


@pytest.mark.parametrize(("text", "message"), BROKEN, ids=[message for _, message in BROKEN])
def test_a_broken_file_is_refused_with_its_row(read, text, message):
    with pytest.raises(PartwiseError, match=re.escape(message)):
        read(text.encode())


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(PartwiseError, match=r"nothing\.csv: The table cannot be read"):
        read_responses(tmp_path / "nothing.csv")


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(PLAIN)), st.integers(0, 8), st.binary(max_size=8))
def test_any_damage_gives_whole_rankings_or_a_message(read, start, length, noise):
    with contextlib.suppress(PartwiseError):
        responses = read(PLAIN[:start].encode() + noise + PLAIN[start + length :].encode())
        assert all(len(set(r.concepts)) == len(r.weights) >= 2 for r in responses)
