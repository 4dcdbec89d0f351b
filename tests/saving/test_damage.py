"""A file that is cut, altered, oversized or newer gets a DataError, and makes nothing run."""

import json
import os
import subprocess
import sys
import zipfile
from hashlib import sha256

import pyarrow as pa
import pytest
from samples import monthly_panel

import tsforecast as tsf
from tsforecast.data.saving import archive


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.tsf"
    tsf.Ensemble(["drift", "ridge"], "mean").fit(monthly_panel(), 3).save(path)
    return path


def members(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def zipped(path, contents, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as file:
        for name, content in contents.items():
            file.writestr(name, content)
    return path


def rewritten(saved, path, name, change, stated_size=None):
    """With one part changed, and the header made to agree, as only someone who meant it would do."""
    contents = members(saved)
    header = json.loads(contents["format.json"])
    content = change(pa.decompress(contents[name], header["parts"][name]["bytes"], "zstd", asbytes=True))
    contents[name] = pa.compress(content, "zstd", asbytes=True)
    header["parts"][name] = {"bytes": stated_size or len(content), "sha256": sha256(contents[name]).hexdigest()}
    return zipped(path, contents | {"format.json": json.dumps(header)})


def with_model(saved, path, node):
    return rewritten(saved, path, "recipe.json.zst", lambda old: json.dumps(json.loads(old) | {"model": node}).encode())


FUZZ = """
import resource, sys
from pathlib import Path
import psutil
from hypothesis import given, settings, strategies as st
import tsforecast as tsf

source = Path(sys.argv[1])
whole, copy, outcomes = source.read_bytes(), source.with_name("altered.tsf"), set()
expected = tsf.load(source).predict().to_frame()
cap = psutil.Process().memory_info().vms + 200 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
# The zip's directory and the header, where sizes are stated, are at the two ends.
places = st.integers(0, len(whole) - 1) | st.integers(0, 700) | st.integers(len(whole) - 400, len(whole) - 1)
patches = st.binary(min_size=1, max_size=8) | st.sampled_from([b"\\xff\\xff\\xff\\x7f", b"99999999", b"\\0" * 4])

@settings(max_examples=250, derandomize=True, deadline=None, database=None)
@given(places, patches, st.sampled_from(["cut", "overwrite", "insert", "remove"]))
def altered(place, patch, how):
    after = whole[place + len(patch):]
    tail = {"cut": b"", "overwrite": patch + after, "insert": patch + whole[place:], "remove": after}[how]
    copy.write_bytes(whole[:place] + tail)
    try:
        model = tsf.load(copy)
    except tsf.DataError:
        outcomes.add("refused")
    else:
        assert how != "cut" and model.predict().to_frame().equals(expected)
        outcomes.add("unharmed")

altered()
print(*sorted(outcomes))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_a_cut_or_altered_file_is_refused_or_unharmed_under_a_cap_on_memory(saved):
    run = subprocess.run([sys.executable, "-c", FUZZ, saved], capture_output=True, text=True)
    assert run.stdout.split() == ["refused", "unharmed"], run.stderr


@pytest.mark.parametrize("name", ["arrays.bin.zst", "state.json.zst", "recipe.json.zst"])
def test_a_part_that_was_changed_and_zipped_again_fails_its_checksum(saved, tmp_path, name):
    contents = members(saved)
    contents[name] = contents[name][:-1] + bytes([contents[name][-1] ^ 1])
    with pytest.raises(tsf.DataError, match=f"damaged.*checksum of {name}"):
        tsf.load(zipped(tmp_path / "m.tsf", contents))


def test_a_newer_format_says_to_upgrade(tmp_path):
    path = zipped(tmp_path / "m.tsf", {"format.json": '{"format": "tsforecast model", "version": 2}'})
    with pytest.raises(tsf.DataError, match=r"newer tsforecast, in format version 2.*--upgrade"):
        tsf.load(path)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ({"model": ["Oracle", {"dict": []}]}, "'Oracle', which only a newer tsforecast has"),
        ({"model": ["ETS", {"dict": [["depth", 3]]}]}, "setting that the installed version does not take.*depth"),
    ],
)
def test_a_model_or_setting_from_a_later_release_is_named(saved, tmp_path, node, message):
    with pytest.raises(tsf.DataError, match=message):
        tsf.load(with_model(saved, tmp_path / "m.tsf", node), refit=True)


@pytest.mark.parametrize("part", ["options", "outputs", "columns"])
def test_an_option_from_a_later_release_is_not_dropped(saved, tmp_path, part):
    def with_option(text):
        recipe = json.loads(text)
        recipe[part]["dict"].append(["moon", True])
        return json.dumps(recipe).encode()

    with pytest.raises(tsf.DataError, match="'moon', which only a newer tsforecast has"):
        tsf.load(rewritten(saved, tmp_path / "m.tsf", "recipe.json.zst", with_option), refit=True)


def test_other_files_are_not_taken_for_models(tmp_path):
    (tmp_path / "a.csv").write_text("date,y\n")
    (tmp_path / "empty").touch()
    for path in (tmp_path / "a.csv", tmp_path / "empty", zipped(tmp_path / "a.xlsx", {"workbook.xml": ""})):
        with pytest.raises(tsf.DataError, match="is not a saved model"):
            tsf.load(path)
    with pytest.raises(FileNotFoundError):
        tsf.load(tmp_path / "absent.tsf")


def test_a_small_file_cannot_unpack_to_a_large_one(saved, tmp_path, monkeypatch):
    path, large = tmp_path / "m.tsf", bytes(20 * 2**20)
    with pytest.raises(tsf.DataError, match="would unpack to 20,9"):
        tsf.load(rewritten(saved, path, "arrays.bin.zst", lambda _: large))
    with pytest.raises(tsf.DataError, match="damaged"):
        tsf.load(rewritten(saved, path, "arrays.bin.zst", lambda _: large, stated_size=1000))
    with pytest.raises(tsf.DataError, match="not stored as save writes it"):
        tsf.load(zipped(path, members(saved), zipfile.ZIP_DEFLATED))
    same_bytes = [{"array": ["|u1", [1000], "C", 0]}] * 10_000
    long_labels = {"labels": ["str", ["x" * 50_000] * 3, {"array": ["|i1", [180], "C", 0]}]}  # the ids' own codes
    for node in (same_bytes, long_labels):
        with pytest.raises(tsf.DataError, match="more than its size allows"):
            tsf.load(with_model(saved, path, node), refit=True)
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(tsf.DataError, match="past the limit of 1,000"):
        tsf.load(saved)


def test_data_that_packs_very_tightly_still_loads(tmp_path):
    tsf.Naive().fit([0.0] * 400_000, 1, levels=()).save(tmp_path / "m.tsf")
    assert tsf.load(tmp_path / "m.tsf").predict().to_frame().forecast.tolist() == [0]


@pytest.mark.parametrize("module", ["planted", "tsforecast.__main__", "tsforecast.models.saving.trust"])
def test_a_file_cannot_have_a_module_imported(saved, tmp_path, monkeypatch, module):
    (tmp_path / "planted.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    path, name = tmp_path / "m.tsf", f"{module}.Trust"
    with pytest.raises(tsf.DataError, match=f"'{name}', which trusted= does not list"):
        tsf.load(with_model(saved, path, {"estimator": [name, {"dict": []}]}), refit=True)
    state = json.dumps({"object": [name, {"dict": []}]}).encode()
    notes = tsf.load(rewritten(saved, path, "state.json.zst", lambda _: state)).predict().notes
    assert name in next(note for note in notes if note.code == "refitted")


def test_only_a_model_is_called_by_its_public_name(saved, tmp_path):
    with pytest.raises(tsf.DataError, match="'read'"):
        tsf.load(with_model(saved, tmp_path / "m.tsf", {"model": ["read", {"dict": [["source", "a"]]}]}), refit=True)


@pytest.mark.parametrize("refit", [False, True])
def test_state_that_cannot_be_read_is_learnt_again_and_a_refit_never_tries_it(saved, tmp_path, refit):
    result = tsf.load(rewritten(saved, tmp_path / "m.tsf", "state.json.zst", lambda _: b"["), refit=refit).predict()
    assert result.to_frame().equals(tsf.load(saved).predict().to_frame())
    assert any(note.code == "refitted" for note in result.notes) != refit


def test_a_failed_save_leaves_the_older_file(saved, tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError("No space left on device")

    (path := tmp_path / "m.tsf").write_bytes(saved.read_bytes())
    monkeypatch.setattr("pathlib.Path.write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        tsf.Naive().fit([1, 2, 3], 1).save(path)
    assert os.listdir(tmp_path) == ["m.tsf"] and path.read_bytes() == saved.read_bytes()
