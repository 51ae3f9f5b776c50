import subprocess
import sys

import pytest

from mvpipe.config import Config
from mvpipe.errors import MvpipeError
from mvpipe.stages import publishing
from mvpipe.stages.folder import Folder
from mvpipe.stages.job import Job


def written(folder, name, rule):
    with folder.job(rule) as drafts:
        (drafts / "draft").write_text(rule)
        folder.place(drafts / "draft", folder.path / name, rule)
    return folder.path / name


def test_only_recorded_files_are_discarded(tmp_path):
    folder = Folder(tmp_path / "a")
    figure, model = (
        written(folder, "figures/x y.png", "publish"),
        written(folder, "lda.json", "lda"),
    )
    (mine := folder.path / "figures/mine.png").touch()
    folder.withdraw()
    assert (figure.exists(), model.exists()) == (False, True)
    folder.discard()
    assert (model.exists(), mine.exists()) == (False, True)


def test_an_index_is_withdrawn_only_if_it_quotes_the_analysis(tmp_path):
    quoted, other = Folder(tmp_path / "a b"), Folder(tmp_path / "a")
    quoted.index.write_text(quoted.index_mark)
    other.withdraw()
    assert quoted.index.exists()
    quoted.withdraw()
    assert not quoted.index.exists()


@pytest.mark.parametrize("name", ["invalid.csv", "scores/part-00001.parquet"])
def test_a_file_that_the_user_added_under_a_results_name_stops_the_run(tmp_path, name):
    folder = Folder(tmp_path / "a")
    written(folder, "scores/part-00000.parquet", "score")
    (folder.path / name).touch()
    with pytest.raises(MvpipeError, match=f"{name} was not written by mvpipe"):
        folder.claim()


def test_a_run_waits_for_a_job_that_outlived_an_earlier_one(tmp_path):
    script = "import mvpipe.stages.folder as f; f.Folder(f.Path()).claim()"
    with Folder(tmp_path).job("fit") as drafts:
        run = subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stderr=subprocess.PIPE)
        assert b"Waiting for another run" in run.stderr.readline()
        assert drafts.exists()
    assert run.communicate() == (None, b"") and run.returncode == 0


def test_an_edited_config_is_set_aside_and_an_untouched_one_is_replaced(tmp_path):
    folder = Folder(tmp_path / "a")

    def save(seed):
        with folder.job("publish") as drafts:
            config = Config.parse({"analyses": {"a": {"catalog": "t.csv", "seed": seed}}})
            publishing._save(config, Job(folder, "publish", drafts / "log", drafts))
        return [file.read_text() for file in folder.path.glob("config-*")]

    assert save(1) == save(2) == []
    file = folder.path / "config.yaml"
    file.write_text(edited := file.read_text() + "# mine\n")
    assert save(3) == [edited]
    assert "seed: 3" in file.read_text()
