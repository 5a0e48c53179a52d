import csv

import pytest

from railzoo.core.errors import InputError
from railzoo.io.documents import read_document
from railzoo.io.files import atomic_write, find_names
from railzoo.io.tables import write_csv
from railzoo.rail.findings import Inspection


def test_names_come_in_natural_order_without_system_files(tmp_path):
    (tmp_path / "__MACOSX").mkdir()
    for name in ("f_10.JPG", "f_2.jpg", "._f_2.jpg", ".DS_Store", "Thumbs.db", "__MACOSX/f_3.jpg"):
        (tmp_path / name).touch()
    assert find_names(tmp_path, {".jpg"}) == ["f_2.jpg", "f_10.JPG"]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    def fail():
        with atomic_write(tmp_path / "a") as partial:
            partial.write_text("half")
            raise OSError("disk full")

    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        fail()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


def test_formulas_stay_text_and_negative_numbers_stay_numbers(tmp_path):
    write_csv(tmp_path / "a.csv", ["=a", "b", "c"], [["=1+1", -2.5, 'é, "x"']])
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [["'=a", "b", "c"], ["'=1+1", "-2.5", 'é, "x"']]


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"format": 2}', "Upgrade"), ("{", "not a railzoo"), ("[]", "not a railzoo")],
)
def test_a_document_of_another_kind_is_named(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_document(tmp_path / "a.json", Inspection, 1)
