import csv
import hashlib
import json
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from railzoo.annotations.layouts import read_labelled
from railzoo.cli.main import main
from railzoo.core.errors import InputError
from railzoo.core.samples import SPLITS
from railzoo.data import fetch
from railzoo.io.images import encode
from railzoo.testing.tiny import rail_picture


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """Two frames laid out as upstream, on loopback, and a manifest of them."""
    rows = ["name,split,images,labels"]
    for name, split in (("1", "train"), ("2", "val")):
        files = {
            f"images/{name}.jpg": encode(rail_picture(seed=int(name))),
            f"labels/{name}.txt": b"2 .5 .5 .2 .2",
        }
        for path, content in files.items():
            file = tmp_path / "served" / fetch.FOLDER / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        rows.append(",".join([name, split, *map(sha256, files.values())]))
    (tmp_path / "manifest.csv").write_text("\n".join(rows))
    monkeypatch.setattr(fetch, "MANIFEST", tmp_path / "manifest.csv")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_download_is_a_labelled_set(mirror, tmp_path):
    assert (
        main(["data", "fetch", "rail400", "--out", str(tmp_path / "out"), "--mirror", mirror]) == 0
    )
    labelled = read_labelled(tmp_path / "out")
    assert [(s.split, labelled.classes[s.target.labels[0]]) for s in labelled.samples] == [
        ("train", "gap"),
        ("val", "gap"),
    ]


def test_a_download_made_on_windows_can_be_repeated(mirror, tmp_path):
    index = fetch.fetch("rail400", tmp_path / "out", mirror) / "data.yaml"
    index.write_bytes(index.read_bytes().replace(b"\n", b"\r\n"))
    assert fetch.fetch("rail400", tmp_path / "out", mirror) == index.parent
    index.write_text("names: [mine]")
    with pytest.raises(InputError, match="differs"):
        fetch.fetch("rail400", tmp_path / "out", mirror)


def test_a_wrong_file_is_not_kept_and_the_download_resumes(mirror, tmp_path):
    served = tmp_path / "served" / fetch.FOLDER
    good = (served / "images/2.jpg").read_bytes()
    (served / "images/2.jpg").write_bytes(b"other")
    with pytest.raises(InputError, match="checksum is wrong"):
        fetch.fetch("rail400", tmp_path / "out", mirror)
    assert sorted(path.name for path in (tmp_path / "out").rglob("*.*")) == ["1.jpg", "1.txt"]
    (served / "images/2.jpg").write_bytes(good)
    (served / "images/1.jpg").unlink()
    assert len(read_labelled(fetch.fetch("rail400", tmp_path / "out", mirror)).samples) == 2


def test_an_edited_label_is_never_overwritten(mirror, tmp_path):
    label = fetch.fetch("rail400", tmp_path / "out", mirror) / "labels/train/1.txt"
    label.write_text("mine")
    with pytest.raises(InputError, match="differs from the published file"):
        fetch.fetch("rail400", tmp_path / "out", mirror)
    assert label.read_text() == "mine"


def test_the_wagon_labels_fit_their_frames_and_keep_bogies_apart(real_data, tmp_path):
    shutil.copytree(real_data / "india-wagons", tmp_path / "frames")  # so nothing is downloaded
    labelled = read_labelled(fetch.fetch("india-wagons", tmp_path, "http://127.0.0.1:9"), True)
    assert [len(labelled.split(split)) for split in SPLITS] == [76, 7, 26]
    bogies = [
        {
            item["bogie"]
            for item in json.loads((tmp_path / f"{split}.json").read_text())["annotations"]
        }
        for split in SPLITS
    ]
    assert sum(map(len, bogies)) == len(set.union(*bogies)) == 15


def test_the_manifest_is_the_data_that_was_measured(real_data):
    rows = list(csv.DictReader(fetch.MANIFEST.read_text().splitlines()))
    assert len(rows) == 343
    for row in rows:
        for kind, suffix in (("images", "jpg"), ("labels", "txt")):
            file = real_data / f"rail400/{kind}/{row['split']}/{row['name']}.{suffix}"
            assert sha256(file.read_bytes()) == row[kind]
