"""The manual's examples run as they are printed, in an empty folder."""

import doctest
import re
import subprocess
import sys

import pytest

import robustbias
from robustbias import datasets, experiments, intervals, nn, publish, report, theory
from robustbias._books import installed_book


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("extending.md", ["Not answered yet", "Correct", "points: supported", "`: supported**"]),
        ("api.md", ["reached_target"]),
    ],
)
def test_a_pages_examples_work_when_copied(page, printed, tmp_path, monkeypatch, capsys):
    text = (installed_book() / "book" / "reference" / page).read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROBUSTBIAS_STRICT", "1")
    exec("\n".join(re.findall(r"(?s)```python\n(.*?)```", text)), {})
    output = capsys.readouterr().out
    assert [words for words in printed if words not in output] == []


def test_the_api_examples_import_all_that_they_use(tmp_path):
    """A doctest also sees the names of its module, and a reader who copies it does not."""
    public = [intervals]
    for package in (robustbias, datasets, experiments, nn, publish, report, theory):
        public += [getattr(package, name) for name in package.__all__]
    finder = doctest.DocTestFinder()
    documented = (each for each in public if callable(each) or each is intervals)
    tests = [test for each in documented for test in finder.find(each) if test.examples]
    assert len(tests) > 80
    for test in tests:
        (tmp_path / f"{test.name}.py").write_text("".join(e.source for e in test.examples), "utf-8")
    undefined_names = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "F821"]
    found = subprocess.run([*undefined_names, tmp_path], capture_output=True, text=True)
    assert found.returncode == 0, found.stdout
