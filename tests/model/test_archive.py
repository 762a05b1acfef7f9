import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import annlang
from annlang.plugin import Mistake
from synthetic import simulated, votes

STORED, STORED_2 = Path(__file__).parent / "format_1", Path(__file__).parent / "format_2"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    matrix, sheet = simulated()
    path = tmp_path_factory.mktemp("model") / "model.annlang"
    annlang.run("validate off; center; ftest keep 4; roundrobin 3", matrix, labels=sheet).model.save(path)
    return path


def rewritten(saved, target, change):
    with zipfile.ZipFile(saved) as source:
        members = {name: source.read(name) for name in source.namelist()}
    index = json.loads(members["model.json"])
    change(index, members)
    with zipfile.ZipFile(target, "w") as archive:
        for name, content in (members | {"model.json": json.dumps(index)}).items():
            archive.writestr(name, content)
    return target


def test_it_holds_json_and_arrays_and_nothing_of_single_samples(saved):
    with zipfile.ZipFile(saved) as archive:
        index = archive.read("model.json").decode()
        arrays = [np.load(archive.open(name), allow_pickle=False) for name in archive.namelist()[1:]]
    assert json.loads(index)["committee"]["distribution"] == "annlang"
    assert "s001" not in index
    assert not any(40 in array.shape for array in arrays)


def pickled(index, members):
    content = io.BytesIO()
    np.save(content, np.array([{}]), allow_pickle=True)
    members["arrays/0.npy"] = content.getvalue()


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda index, members: index.update(format=4), "format 4, which is newer"),
        (lambda index, members: index["encoding"].update(word="mine", distribution="annlang-mine"), "annlang-mine"),
        (lambda index, members: index["encoding"]["state"].update(fitted="Popen"), "damaged"),
        (lambda index, members: index["genes"].pop() and index["classes"].pop(), "damaged"),
        (lambda index, members: index["genes"].pop(), "damaged"),
        (lambda index, members: members.pop("arrays/1.npy"), "damaged"),
        (pickled, "damaged"),
    ],
)
def test_a_model_that_cannot_be_used_says_why(saved, tmp_path, change, says):
    with pytest.raises(Mistake, match=says):
        annlang.load_model(rewritten(saved, tmp_path / "other.annlang", change))


def test_a_damaged_file_is_refused_or_unchanged_in_effect(saved, tmp_path):
    content, matrix = saved.read_bytes(), simulated()[0].iloc[:3]
    expected = annlang.load_model(saved).predict(matrix)
    refused = 0
    for position in range(0, len(content), 97):
        flipped = bytearray(content)
        flipped[position] ^= 0x55
        for damaged in (flipped, content[:position]):
            (tmp_path / "model.annlang").write_bytes(damaged)
            try:
                assert annlang.load_model(tmp_path).predict(matrix).equals(expected)
            except Mistake:
                refused += 1
    assert refused > len(content) // 97


@pytest.mark.parametrize("name", sorted(pd.read_csv(STORED / "votes.csv")["model"].unique()))
def test_models_of_format_1_still_give_their_votes(name):
    """These files were written by the first release. Never write them again: migrate on loading."""
    expected = pd.read_csv(STORED / "votes.csv").query("model == @name")
    found = annlang.load_model(STORED / name).predict(STORED / "samples.csv")
    assert votes(found).to_numpy() == pytest.approx(votes(expected).to_numpy(), abs=1e-4)
    assert found["diagnosed"].tolist() == expected["diagnosed"].tolist()


@pytest.mark.parametrize("name", sorted(path.name for path in STORED.glob("*.annlang")))
def test_models_of_format_1_still_refuse_another_scale(name):
    logs = np.log2(pd.read_csv(STORED / "samples.csv", index_col=0).T)
    assert annlang.load_model(STORED / name).prediction(logs).refused


@pytest.mark.parametrize("name", ["assay", "prognosis", "aligned"])
def test_models_of_format_2_still_give_their_answers(name):
    """They are of invented data. Never write these files again: migrate on loading."""
    reference = STORED_2 / "samples.csv" if name == "aligned" else None
    found = annlang.load_model(STORED_2 / f"{name}.annlang").predict(
        STORED_2 / "samples.csv", labels=STORED_2 / "sheet.csv", reference=reference
    )
    expected = pd.read_csv(STORED_2 / f"{name}.csv", keep_default_na=False).drop(columns="aligned_by", errors="ignore")
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False, atol=1e-4)
