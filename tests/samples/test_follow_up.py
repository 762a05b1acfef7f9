"""Times, dates, units and statuses, as sheets give them."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from scipy.stats import fisher_exact
from typer.testing import CliRunner

import annlang
from annlang.cli.app import app
from annlang.language.target_words import FollowUp
from annlang.plugin import Dataset, Mistake
from annlang.reading.follow_up import read_follow_up, read_new_follow_up
from real_data import real

RANDOM = np.random.default_rng(0)
DAYS = RANDOM.integers(1, 3000, 40)
DEAD = np.arange(40) % 5 < 3
STARTS = [date(2010, 1, 1) + timedelta(int(day)) for day in RANDOM.integers(0, 900, 40)]
ENDS = [start + timedelta(int(days)) for start, days in zip(STARTS, DAYS, strict=True)]
SURVIVAL = "target survival time event"


def sheet(**columns):
    columns = {name: tuple(map(str, cells)) for name, cells in columns.items()}
    count = len(columns["time"])
    return Dataset(np.empty((count, 0)), tuple(f"s{row}" for row in range(count)), (), columns)


def read(options=None, **columns):
    return read_follow_up(sheet(**columns), FollowUp(time="time", event="event", **options or {}))


def test_the_hint_for_times_of_the_dead_alone_makes_it_right(roster):
    columns = {"time": np.where(DEAD, DAYS, ""), "event": 1 * DEAD, "last_contact": np.where(DEAD, 1, DAYS)}
    with pytest.raises(Mistake, match=r'16 of 16 without.*Add `else "last_contact"`'):
        roster(SURVIVAL, **columns)
    target = roster(f'{SURVIVAL} else "last_contact"', **columns).target
    assert (target.times.tolist(), target.events.tolist()) == (DAYS.tolist(), DEAD.tolist())


@pytest.mark.parametrize(
    "times, events", [(DAYS, np.where(DEAD, "1", "")), (DAYS * DEAD, 1 * DEAD), (DAYS * ~DEAD, 1 * DEAD)]
)
def test_the_living_are_not_lost_to_a_blank_status_or_a_time_of_0(times, events):
    with pytest.raises(Mistake, match="would bias"):
        read(time=times, event=events)


@pytest.mark.parametrize("dead, living", [(0, 1), (0, 4), (0, 5), (1, 7), (6, 4), (8, 0), (9, 0), (20, 3)])
def test_gaps_are_refused_where_fishers_test_ties_them_to_the_status(roster, dead, living):
    gaps = [*np.flatnonzero(DEAD)[:dead], *np.flatnonzero(~DEAD)[:living]]
    columns = {"time": np.where(np.isin(np.arange(40), gaps), "", DAYS), "event": 1 * DEAD}
    table = [[dead, 24 - dead], [living, 16 - living]]
    if min(fisher_exact(table, alternative=side).pvalue for side in ("less", "greater")) <= 0.01:
        with pytest.raises(Mistake, match="follow `event`"):
            roster(SURVIVAL, **columns)
    else:
        found = roster(SURVIVAL, **columns)
        assert found.without_time == [f"s{row}" for row in sorted(gaps)]
        assert f"no time, so without follow-up ({len(gaps)})" in " ".join(found.dataset.remarks)


@pytest.mark.parametrize(
    "form",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y-%m-%d 00:00:00", "%Y-%m-%dT10:30:00Z", "%d/%m/%Y", "%m/%d/%Y"],
        *["%d.%m.%Y", "%d.%m.%y", "%m/%d/%y 9:30 AM", "%d-%m-%Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%d%b%Y", None],
    ],
)
def test_dates_in_any_spelling(form):
    def spelt(days):
        return [day.strftime(form) if form else (day - date(1899, 12, 30)).days for day in days]

    columns = {"time": spelt(ENDS), "event": 1 * DEAD, "start": spelt(STARTS)}
    assert read({"from_": "start"}, **columns).times.tolist() == DAYS.tolist()
    assert read({"from_": "start", "unit": "years"}, **columns).times == pytest.approx(DAYS / 365.25)
    with pytest.raises(Mistake, match=r"holds dates.*`from COLUMN`"):
        read(**columns)


@pytest.mark.parametrize(
    "starts, ends, cause",
    [
        (["01/02/2015", "03/04/2015"], ["05/06/2016", "07/08/2016"], "which part of a date such as `01/02/2015`"),
        (["13/02/2015", "03/14/2015"], ["05/06/2016", "07/08/2016"], "in one order"),
        (["2015-02-01", "2015-02-30"], ["2016-01-01", "2016-01-01"], "`2015-02-30` in `start` or `time` is not a date"),
        (["2015-02-01", "2017-02-01"], ["2016-01-01", "2016-01-01"], "Sample s1 has `time` 2016-01-01, before"),
    ],
)
def test_dates_that_cannot_be_trusted(starts, ends, cause):
    with pytest.raises(Mistake, match=cause):
        read({"from_": "start"}, time=ends, event=[1, 0], start=starts)


@pytest.mark.parametrize("times", [["39", "700", "2.453"], ["39", "700", "1,000"], ["2015", "2017", "2018"]])
def test_numbers_that_may_be_no_lengths_of_time(times):
    with pytest.raises(Mistake, match=r"thousands|dates"):
        read(time=times, event=[1, 0, 1])


def test_several_values_mark_an_event(roster):
    statuses = ["DOD", "NED", "doc", "AWD"] * 10
    with pytest.raises(Mistake, match="`happened A, B`"):
        roster(SURVIVAL, time=DAYS, event=statuses)
    found = roster(f"{SURVIVAL} happened DOD, DOC", time=DAYS, event=statuses)
    assert found.target.events.tolist() == [True, False] * 20
    assert "count as censored: AWD, NED" in " ".join(found.dataset.remarks)


@pytest.mark.parametrize(
    "statuses, cohorts, happened, cause",
    [
        ("0 1 1 2", "a a b b", "2", "code `event` differently"),
        ("0 1 1 2", "a a b b", "1", "code `event` differently"),
        ("dead alive deceased alive", "a a a a", "dead", "`deceased`.*would count as censored"),
        ("DOD NED unknown NED", "a a a a", "DOD", "`unknown`.*value is missing"),
        ("DOD NED AWD NED", "a a a a", "DOD, DOC", "No sample has `DOC`"),
    ],
)
def test_no_event_is_taken_for_censoring(roster, statuses, cohorts, happened, cause):
    with pytest.raises(Mistake, match=cause):
        roster(f"{SURVIVAL} happened {happened}", time=DAYS, event=statuses.split() * 10, cohort=cohorts.split() * 10)


def test_cohorts_in_two_units_are_refused_and_then_converted(roster):
    in_days = np.arange(40) >= 20
    columns = {
        "time": np.where(in_days, DAYS, DAYS / 30.4375),
        "event": 1 * DEAD,
        "cohort": np.where(in_days, "b", "a"),
    }
    with pytest.raises(Mistake, match=r"two units.*every `cohort` line"):
        roster(f'cohort a "a"; cohort b "b"; {SURVIVAL} unit months', **columns)
    cohorts = 'cohort a "a" unit months; cohort b "b" unit days'
    assert roster(f"{cohorts}; {SURVIVAL} unit years", **columns).target.times == pytest.approx(DAYS / 365.25)
    with pytest.raises(Mistake, match="no unit to convert"):
        roster(f"{cohorts}; {SURVIVAL}", **columns)


@pytest.mark.parametrize("options", ["unit years", "else months_seen"])
def test_a_columns_name_must_not_contradict_its_unit(roster, options):
    with pytest.raises(Mistake, match="By its name"):
        roster(f"target survival os_days event {options}", os_days=DAYS, months_seen=DAYS, event=1 * DEAD)


def test_a_validation_is_converted_to_its_models_unit():
    named, new = FollowUp(time="time", event="event", else_="absent", unit="years"), sheet(time=DAYS, event=1 * DEAD)
    with pytest.raises(Mistake, match="--unit"):
        read_new_follow_up(new, named, followed_to=9)
    assert read_new_follow_up(new, named, unit="days", followed_to=9).times == pytest.approx(DAYS / 365.25)


def test_the_gdcs_own_sheet_gives_the_survival_of_kaplan_and_meier(tmp_path):
    clinical = real("raw/gdc/clinical.tsv.gz")
    patients = pd.read_table(clinical, na_values="'--", low_memory=False).groupby("cases.submitter_id").first()
    times = patients["demographic.days_to_death"].fillna(patients["diagnoses.days_to_last_follow_up"]).dropna()
    dead = patients["demographic.vital_status"][times.index] == "Dead"
    samples = [*(patients.index + "-01A"), *(patients.index[:30] + "-11A")]
    values = pd.DataFrame(RANDOM.normal(8, 1, (30, len(samples))), columns=samples).add_prefix("gene", axis=0)
    values.to_csv(tmp_path / "values.csv")
    covariates = "demographic.age_at_index,diagnoses.ajcc_pathologic_stage"
    arguments = ["new", tmp_path / "values.csv", "--labels", clinical, "--covariates", covariates, "--genes", 2]
    study = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout
    assert f"{dead.sum()} events in {len(times)} samples" in study

    model = annlang.run(study.replace("\ncurve", "\nvalidate off #")).model
    predicted = model.predict(tmp_path / "values.csv", labels=clinical).set_index("sample").loc[times.index + "-01A"]
    expected = KaplanMeierFitter().fit(times, dead).predict([365, 1096, 1826])
    assert predicted.filter(like="survival_").mean().tolist() == pytest.approx(expected.tolist(), abs=0.03)


@pytest.mark.parametrize("count, blanks", [(1, 0), (4, 4)])
def test_a_code_spares_a_real_time_of_that_length(roster, count, blanks):
    times, ages = np.where(np.arange(40) < count, 999, 5 + 70 * np.arange(40)), [*(40 + DAYS[:38] % 40), 999, 999]
    found = roster(f"labels missing 999; {SURVIVAL}; covariates age", time=times, event=1 * DEAD, age=ages)
    assert (np.isnan(found.target.times).sum(), np.isnan(found.covariate_values).sum()) == (blanks, 2)


@pytest.mark.parametrize("spelt", [lambda day: (day - date(1899, 12, 30)).days, "{:%d%m%Y}".format])
def test_a_unit_does_not_make_times_of_dates(spelt):
    with pytest.raises(Mistake, match="holds dates"):
        read({"unit": "days"}, time=list(map(spelt, ENDS)), event=1 * DEAD)
