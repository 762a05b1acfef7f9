"""Verdicts judge only what the model says."""

from laboratories import World, run


def test_a_holdout_of_unknown_level_is_parted_at_its_own_median_and_has_no_calibration():
    world = World(effect=1)
    study = "target survival time event; validate off; holdout by cohort c2; align; panel 12; roundrobin 3"
    holdout = run(study, world.cohort(60, 60), world.cohort(40, 40, stray=3)).summary["holdout"]
    assert [group["samples"] for group in holdout["survival"]["groups"].values()] == [40, 40]
    assert holdout["survival"]["hazard_ratio"]["interval"][0] > 1
    assert holdout["calibration"] == []


def test_a_fixed_list_of_genes_has_no_stability(tmp_path):
    (tmp_path / "keep.txt").write_text("g0\ng1\ng2\n")
    cohort, listed = World().cohort(20, 20), f'genes "{(tmp_path / "keep.txt").as_posix()}"'
    assert "stability" not in repr(run(f"validate 3; {listed}; backend centroid; roundrobin 2", cohort))
    assert "stability" in repr(run(f"validate 3; {listed}; panel 2; backend centroid; roundrobin 2", cohort))
