import json
import re

import pytest
from ingested import noise, run

from mvpipe.cli.progress import Progress
from mvpipe.config import Config
from mvpipe.stages import blocks
from mvpipe.stages.job import EVENTS, Event, Meter


def test_the_bar_of_a_pass_counts_its_shards_and_the_rows_within_them(
    tmp_path, monkeypatch, capsys
):
    config = Config.parse({"analyses": {"a": {"catalog": "a.csv"}}, "out": str(tmp_path)})
    (tmp_path / "a/work").mkdir(parents=True)
    (tmp_path / "a/work/outline.json").write_text(json.dumps({"shards": 4}))
    (tmp_path / "log").touch()
    for name, value in {EVENTS: str(tmp_path), "TTY_COMPATIBLE": "1", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    with Progress(config, tmp_path, tmp_path / "log", live=True) as progress:
        Event("a", "score", 0, seconds=1, rows=900).send()
        Meter(Event("a", "score", 1)).advance(0.6, 300)
        progress.update()
    assert re.search("a  score .* 40%.* 1,200 rows", capsys.readouterr().out)


def test_the_passes_of_a_job_add_up_to_all_its_work(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "METER", meter := Meter())
    made = run(tmp_path, {"x": noise(100)})
    for _ in range(2):
        shares = [meter.share for _ in blocks.row_blocks(made.manifest, 0, made.parts[0], 50, 2)]
    assert [*shares, meter.share] == pytest.approx([0.5, 0.75, 1])
