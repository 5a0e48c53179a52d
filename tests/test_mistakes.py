"""A slip on the command line gets one line that names the fix, and exit status 2."""

import pytest

from railzoo.cli.main import main


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("inspcet rail frames", "Did you mean inspect?"),
        ("inspect rails frames --out new", "Did you mean rail?"),
        ("inspect rail frames --out new --no-reprot", "Did you mean --no-report?"),
        ("inspect rail frames", "required: --out"),
        ("inspect rail frams --out new", "frams: no such file or folder"),
        ("inspect rail pass.mp4 --out new", "use `railzoo inspect bogie`"),
        ("inspect rail frames --out new --model shipped-bogie", "`railzoo inspect bogie`"),
        ("inspect rail frames --out new --model frames", "no such checkpoint"),
        ("inspect rail frames --out new --model pass.mp4", "not a model of `railzoo export`"),
        ("inspect rail frames --out pass.mp4", "pass.mp4"),
        ("inspect bogie pass.mp4 --out new --px-per-m 0", "above 0"),
        ("inspect bogie frames --out empty", "Use `railzoo inspect rail`"),
        ("fit --data.root frames --data.workers=-1", "workers at least 0"),
        ("fit --data.root labelled --out new --data.validate_on (", "no regular expression"),
        ("export model.onnx --out new.onnx", "Give its run"),
        ("export nothing --out new.onnx", "no such checkpoint"),
        ("test --data.root frames", "No model given"),
        ("compare rail/fats --data.root frames --out new", "Did you mean rail/fast?"),
        ("data check frames --out new", "none of its 24 pictures has labels"),
        ("diff frames frames", "findings.json: No such file"),
    ],
)
def test_it_gets_one_line(line, message, track, tiny_trains, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "frames").symlink_to(track / "images")
    (tmp_path / "pass.mp4").symlink_to(tiny_trains / "train/pass.mp4")
    (tmp_path / "labelled").symlink_to(track)
    (tmp_path / "model.onnx").touch()
    with pytest.raises(SystemExit, match=r"^2$"):
        raise SystemExit(main(line.split()))
    (said,) = capsys.readouterr().err.splitlines()
    assert message in said
    assert not list(tmp_path.glob("new*"))
