"""Each test runs the command in an empty folder of its own."""

import json

import pytest

from minitf.cli import main


class Command:
    def __init__(self, capsys):
        self._capsys = capsys

    def _run(self, line):
        try:
            code = main(line.split())
        except SystemExit as stop:
            code = stop.code
        return code, *self._capsys.readouterr()

    def __call__(self, line):
        """What a command that succeeds prints."""
        code, out, err = self._run(line)
        assert (code, err) == (0, "")
        return out

    def records(self, arguments):
        return json.loads(self(f"predict {arguments} -f json"), parse_constant=pytest.fail)

    def values(self, arguments):
        """The first output, for each example."""
        return [next(iter(record["outputs"].values())) for record in self.records(arguments)]

    def warning(self, arguments):
        """The one line of doubt from a prediction that succeeds, and its records."""
        code, out, err = self._run(f"predict {arguments} -f json")
        assert code == 0
        assert err.startswith("minitf: warning: ") and err[:-1].isprintable()
        return err, json.loads(out)

    def error(self, line, code=1):
        """The one line from a command that fails."""
        actual, _, err = self._run(line)
        assert actual == code
        assert err.startswith("minitf") and err.endswith("\n") and err[:-1].isprintable()
        return err


@pytest.fixture
def minitf(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Command(capsys)
