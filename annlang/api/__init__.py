"""The Python interface. The commands are thin wrappers of it."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zlib import crc32

from annlang.language.check import StudyMistakes, compile_study
from annlang.language.plan import Plan
from annlang.language.registry import Registry, default_registry
from annlang.plugin import Dataset, Mistake
from annlang.reading import read_text

if TYPE_CHECKING:
    from annlang.api.model import Model
    from annlang.api.results import Comparison, Results
    from annlang.samples.assignment import Roster

Study = str | os.PathLike | Plan


class Watcher:
    """Told how a run gets on. Subclass it to show progress."""

    def loaded(self, plan: Plan, roster: "Roster") -> None:
        """The data has been read."""

    def progress(self, done: int, total: int) -> None:
        """Counts whole fits of the recipe."""

    def finished(self, results: "Results") -> None:
        """The numbers are ready; the files are not written yet."""


def plan(study: Study, *, registry: Registry | None = None) -> Plan:
    """The checked plan of a study, given as its text or its file. It reads no data."""
    if isinstance(study, Plan):
        return study
    if isinstance(study, str) and not (re.fullmatch(r'[^\n;"#]*\.[A-Za-z]+', study) or os.path.isfile(study)):  # noqa: PTH113
        return plan_text(study, registry)
    path = Path(study).expanduser()
    text = read_text(path)
    return compile_study(text, registry or default_registry(), source=str(path), name=path.stem, folder=path.parent)


def plan_text(text: str, registry: Registry | None = None) -> Plan:
    return compile_study(text, registry or default_registry())


def check(study: Study, *, registry: Registry | None = None) -> list[Mistake]:
    """All the mistakes that can be found without reading the data."""
    try:
        plan(study, registry=registry)
    except StudyMistakes as found:
        return list(found.mistakes)
    return []


def read(data: Any, *, labels: Any = None, column: str | None = None, **file_options: Any) -> Dataset:
    """A file, folder, DataFrame, AnnData or named dataset, as a study would see it."""
    from annlang.api.reading import read_data

    return read_data(data, default_registry(), file_options, labels=labels, label_column=column)


def run(
    study: Study,
    data: Any = None,
    *,
    labels: Any = None,
    column: str | None = None,
    seed: int | None = None,
    out: str | os.PathLike | None = None,
    report: bool = True,
    png: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    watcher: Watcher | None = None,
    registry: Registry | None = None,
) -> "Results":
    """Run a study, given as its text or its file.

    `data` is a dataset's name, a file, a DataFrame (samples in rows) or an AnnData. `labels` is a sample sheet, as a
    file, DataFrame or Series, joined by sample id. These, `column` and `seed` override the study. With `out`, the
    files are written there, and an interrupted `permute` resumes.
    """
    from annlang.api.results import Results
    from annlang.engine.run import Resources, gather_evidence
    from annlang.output.files import journal_in, run_destination
    from annlang.reading import study_data
    from annlang.results.findings import Findings
    from annlang.results.provenance import provenance_of, versions_of
    from annlang.samples.assignment import assemble

    registry, watcher = registry or default_registry(), watcher or Watcher()
    planned = _overridden(plan(study, registry=registry), column, seed)
    if jobs is not None and not 1 <= jobs <= 1024:
        raise Mistake(f"The number of jobs must be from 1 to 1,024, not {jobs}.")
    dataset = study_data(planned, registry, data, labels)
    roster = assemble(planned, dataset)
    folder = None if out is None else Path(out).expanduser()
    if folder:
        run_destination(folder, [*dataset.files, *planned.gene_files]).check()
    watcher.loaded(planned, roster)
    versions = versions_of(planned, registry)
    jobs = jobs and int(jobs)  # R passes every number as a float
    resources = Resources(jobs, scheduler, journal_in(folder) if folder else None, watcher.progress)
    evidence = gather_evidence(planned, roster, registry.readers, versions, resources)
    provenance = provenance_of(planned, dataset, versions, data, labels)
    results = Results(Findings.of(planned, roster, evidence, provenance, registry), registry)
    watcher.finished(results)
    if folder:
        results.save(folder, report=report, png=png)
    return results


def load_model(path: str | os.PathLike, *, registry: Registry | None = None) -> "Model":
    """A model.annlang file, or the results folder that holds one."""
    from annlang.api.model import Model
    from annlang.model.archive import load

    path, registry = Path(path).expanduser(), registry or default_registry()
    return Model(load(path / "model.annlang" if path.is_dir() else path, registry), registry)


def compare(*results: str | os.PathLike) -> "Comparison":
    """Finished runs on the same samples, side by side. Give the folder of each."""
    from annlang.api.results import Comparison

    return Comparison.of([Path(folder).expanduser() for folder in results])


def default_folder(planned: Plan, *overrides: object) -> Path:
    """results/NAME. A study with no file is named by a checksum, so that it replaces no other study's results."""
    code = crc32(repr((planned.text, *map(str, overrides))).encode())
    return Path("results", planned.name or f"study-{code:08x}")


def _overridden(planned: Plan, column: str | None, seed: int | None) -> Plan:
    if seed is not None and not 0 <= seed <= 2**53:
        raise Mistake(f"The seed must be from 0 to 2^53, not {seed}.")
    if column is not None and planned.survival and planned.survival.horizon is not None:
        raise Mistake("With a survival horizon, the classes do not come from a column.", "Leave out `--column`.")
    if column is not None and planned.target:
        raise Mistake(f"`--column` names classes, and `target {planned.target.what}` has none.", "Leave it out.")
    labels = planned.labels if column is None else replace(planned.labels, column=column)
    return replace(planned, labels=labels, seed=planned.seed if seed is None else int(seed))
