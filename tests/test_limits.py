"""Input past a stated limit is refused by name, in little memory and time."""

import resource
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest
from PIL import Image

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


def huge_picture(root):
    header = b"IHDR" + struct.pack(">IIBBBBB", 12_000, 12_000, 8, 0, 0, 0, 0)
    whole = (root / "a.png").read_bytes()
    (root / "masks").mkdir()
    (root / "masks/a.png").write_bytes(
        whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:]
    )


def huge_archive(root):
    with zipfile.ZipFile(root / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("wheel.roi", bytes(65 << 20))


def huge_xml(root):
    with (root / "a.xml").open("wb") as file:
        file.truncate(4 << 30)


def huge_yaml(root):
    (root / "data.yaml").write_text(f"{LAUGHS}names: *a39")


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (huge_picture, "past the limit of 80,000,000 pixels"),
        (huge_archive, "limit of 64 MB"),
        (huge_xml, "limit of 8 MB"),
        (huge_yaml, "expand past 100,000 values"),
    ],
)
def test_it_is_refused(write, message, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    Image.new("L", (64, 64)).save(tmp_path / "a.png")
    write(tmp_path)
    command = [
        sys.executable,
        "-m",
        "railzoo",
        "data",
        "check",
        tmp_path,
        "--out",
        tmp_path / "out",
    ]
    done = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True)
    assert done.returncode == 2, done.stderr
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("kind", "kept"), [("rail", "unfinished.jsonl"), ("bogie", "unfinished.json")]
)
def test_a_full_disk_leaves_no_half_file_and_keeps_the_work(
    kind, kept, track, tiny_trains, tmp_path
):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000))  # the report is larger

    source = track / "images" if kind == "rail" else tiny_trains / "train/pass.mp4"
    command = [sys.executable, "-B", "-m", "railzoo", "inspect", kind, source, "--out", tmp_path]
    done = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    assert [path.name for path in tmp_path.iterdir() if path.suffix != ".csv"] == [kept]
    assert subprocess.run(command).returncode in (0, 3)
    assert (tmp_path / "report.html").read_text().rstrip().endswith("</html>")
