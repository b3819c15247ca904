"""Nothing finished is lost, and nothing partial passes as whole."""

import json
import shutil
import warnings
from contextlib import nullcontext

import pytest
import toy

from robustbias import experiments
from robustbias.experiments.store import Store

pytestmark = [
    pytest.mark.usefixtures("in_this_process"),
    pytest.mark.filterwarnings("ignore:.*is written anew"),
]
NEWER_KEYS = {
    "today": [],
    "second release": ["digests"],
    "first release": ["digests", "row_counts", "axes", "text_columns", "first_seed"],
}


def run(out):
    """The number of cells that it computed."""
    for mark in out.glob("started-*"):
        mark.unlink()
    experiments.run(toy.EXPERIMENT, "quick", out, jobs=1)
    return len(list(out.glob("started-*")))


def edit_record(out, *dropped):
    record = json.loads((out / "record.json").read_text())
    kept = {key: value for key, value in record.items() if key not in dropped}
    (out / "record.json").write_text(json.dumps(kept))


@pytest.mark.parametrize("release", NEWER_KEYS)
def test_a_table_cut_anywhere_is_noticed_and_mended(tmp_path, release):
    run(whole := tmp_path / "whole")
    edit_record(whole, *NEWER_KEYS[release])
    text = (whole / "rows.csv").read_text()
    for cut in range(2, 70, 3):
        out = shutil.copytree(whole, tmp_path / f"{cut}")
        (out / "rows.csv").write_text(text[:-cut])
        with (
            pytest.raises((ValueError, UserWarning), match=r"rows\.csv"),
            warnings.catch_warnings(action="error"),
        ):
            experiments.load(out)
        assert 1 <= run(out) <= 3
        assert (out / "rows.csv").read_text() == text


@pytest.mark.parametrize("content", [b"", b"{}", b"[]", b'{"seconds": 1, "rows": "se', b"\0\xff"])
def test_a_damaged_cell_is_computed_again_and_strangers_are_left(tmp_path, content):
    run(tmp_path)
    text = (tmp_path / "rows.csv").read_text()
    (tmp_path / "rows.csv").write_text("".join(text.splitlines(keepends=True)[:-2]))
    (tmp_path / "cells").mkdir()
    for name in ("size=10,seed=1.json", "._size=10,seed=1.json"):
        (tmp_path / "cells" / name).write_bytes(content)
    assert run(tmp_path) == 1
    assert (tmp_path / "rows.csv").read_text() == text


@pytest.mark.parametrize(
    ("save", "outcome"),
    [
        (lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), nullcontext()),
        (
            lambda text: text.replace(",", ";").encode(),
            pytest.raises(ValueError, match=r"rows\.csv"),
        ),
        (lambda text: text.encode("utf-16"), pytest.raises(ValueError, match=r"rows\.csv")),
        (
            lambda text: f"<<<<<<< HEAD\n{text}".encode(),
            pytest.raises(ValueError, match=r"rows\.csv"),
        ),
        (lambda text: b"", pytest.raises(ValueError, match=r"rows\.csv")),
    ],
)
def test_a_table_saved_again_is_read_or_named(tmp_path, save, outcome):
    run(tmp_path)
    before = experiments.load(tmp_path).rows
    (tmp_path / "rows.csv").write_bytes(save((tmp_path / "rows.csv").read_text()))
    with outcome:
        assert experiments.load(tmp_path).rows.equals(before)
    with outcome:
        assert run(tmp_path) == 0


@pytest.mark.parametrize("key", ["seeds", "grid", "complete", "cell_seconds"])
def test_a_record_that_lacks_a_key_is_named(tmp_path, key):
    run(tmp_path)
    edit_record(tmp_path, key)
    for action in (run, experiments.load):
        with pytest.raises(ValueError, match=rf"record\.json lacks a valid '{key}'"):
            action(tmp_path)


def instead_of(index, change):
    return lambda lines: [*lines[:index], *change(lines[index]), *lines[index + 1 :]]


SPOILERS = {
    "a line twice": instead_of(4, lambda line: [line, line]),
    "a line cut and then ended": instead_of(12, lambda line: [line[:12] + b"\n"]),
    "a merge marker": instead_of(4, lambda line: [b"<<<<<<< HEAD\n", line]),
    "a repeated header": lambda lines: [*lines[:5], lines[0], *lines[5:]],
    "NUL bytes": instead_of(3, lambda line: [line[:9] + b"\0\0\0" + line[12:]]),
    "bytes that are no text": instead_of(3, lambda line: [line[:9] + b"\xff" + line[10:]]),
    "an open quote": instead_of(11, lambda line: [b'"' + line]),
    "a row of no cell": instead_of(3, lambda line: [line, b"9" + line]),
}
EDITS = {
    "another digit": instead_of(3, lambda line: [line[:-2] + b"7\n"]),
    "a cut in the last field": instead_of(12, lambda line: [line[:-2] + b"\n"]),
    "a renamed column": instead_of(0, lambda line: [line.replace(b"value", b"other")]),
}


@pytest.mark.parametrize(
    ("release", "kind"),
    [(release, kind) for release in NEWER_KEYS for kind in SPOILERS]
    + [("today", kind) for kind in EDITS],
)
def test_a_spoilt_table_is_refused_then_mended_and_a_copy_is_kept(tmp_path, release, kind):
    run(tmp_path)
    edit_record(tmp_path, *NEWER_KEYS[release])
    table = tmp_path / "rows.csv"
    sound = table.read_bytes()
    spoilt = b"".join((SPOILERS | EDITS)[kind](sound.splitlines(keepends=True)))
    table.write_bytes(spoilt)
    with pytest.raises(ValueError, match=r"rows\.csv .* the command that made it"):
        experiments.load(tmp_path)
    with pytest.warns(UserWarning, match="keeps what it held"):
        assert run(tmp_path) <= (6 if kind == "a renamed column" else 2)
    assert table.read_bytes() == sound
    assert [copy.read_bytes() for copy in tmp_path.glob("damaged-*.csv")] == [spoilt]


def killed(out, monkeypatch, profile="quick", **options):
    """The cell files of a run that died before it could merge them."""
    with monkeypatch.context() as patch, warnings.catch_warnings(action="ignore"):
        patch.setattr(Store, "merge", lambda self: None)
        experiments.run(toy.EXPERIMENT, profile, out, jobs=1, **options)
    return sorted(out.glob("cells/*"))


def test_a_killed_run_opens_with_every_finished_cell(tmp_path, monkeypatch):
    whole = experiments.run(toy.EXPERIMENT, "quick", tmp_path / "whole", seeds=3, jobs=1).rows
    killed(tmp_path, monkeypatch)[0].unlink()
    with pytest.warns(UserWarning, match="only 5 of 6 cells"):
        assert not experiments.load(tmp_path).record["complete"]
    assert run(tmp_path) == 1
    killed(tmp_path, monkeypatch, seeds=3)
    assert experiments.load(tmp_path).rows.equals(whole)


def test_a_killed_runs_time_counts_once_however_often_it_resumes(tmp_path, monkeypatch):
    for path in killed(tmp_path, monkeypatch):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"seconds": 10}))
    killed(tmp_path, monkeypatch)
    assert experiments.load(tmp_path).record["cell_seconds"] == 60
    assert run(tmp_path) == 0
    assert experiments.load(tmp_path).record["cell_seconds"] == 60


def test_a_cell_file_counts_once_and_only_if_it_is_whole_and_this_runs(tmp_path, monkeypatch):
    whole = experiments.run(toy.EXPERIMENT, "quick", tmp_path / "whole", jobs=1).rows
    copied, shortened, replaced, *_ = killed(tmp_path, monkeypatch)
    shutil.copy(copied, copied.with_stem(f"{copied.stem} (1)"))
    content = json.loads(shortened.read_text())
    content["rows"] = "".join(content["rows"].splitlines(keepends=True)[:-1])
    shortened.write_text(json.dumps(content))
    killed(tmp_path / "other", monkeypatch, "paper")
    shutil.copy(tmp_path / "other" / "cells" / replaced.name, replaced)
    assert run(tmp_path) == 2
    assert experiments.load(tmp_path).rows.equals(whole)
    assert not (tmp_path / "cells").exists()


def test_a_killed_run_of_an_earlier_release_opens_and_goes_on(tmp_path, monkeypatch):
    whole = experiments.run(toy.EXPERIMENT, "quick", tmp_path / "whole", jobs=1).rows
    for path in killed(tmp_path, monkeypatch):
        path.unlink()
    edit_record(tmp_path, *NEWER_KEYS["second release"])
    content = json.dumps({"seconds": 1, "rows": whole[:2].to_csv(index=False)})
    for name in ("size=1,seed=0.json", "size=1,seed=0 (1).json"):
        (tmp_path / "cells" / name).write_text(content)
    with pytest.warns(UserWarning, match="only 1 of 6 cells"):
        assert experiments.load(tmp_path).rows.equals(whole[:2])
    assert run(tmp_path) == 5
    assert experiments.load(tmp_path).rows.equals(whole)
