"""reticulate passes every number as a float."""

import annlang


def test_whole_numbers_may_be_floats():
    study = "data simulated_fever; validate 3; panel 5; backend discriminant; roundrobin 3"
    assert annlang.run(study, seed=2.0, jobs=1.0).error == annlang.run(study, seed=2, jobs=1).error
