import math

import pytest

import bbdsl

SETTING = {"n": 200, "delta": 0.1, "alpha": 0.05, "at": 0.05}
RATIO = 0.95 / 0.9


def test_each_term_follows_its_formula():
    found = bbdsl.power_ceiling(
        **SETTING, labeled=4000, unlabeled=1000, train=6000, eval=2000, x_space=10_000, y_space=12_000
    )
    inflated = 0.1 * (1 + 1 / (math.e * 200))
    assert found.terms == pytest.approx(
        {
            "compute": RATIO**30,
            "y_samples": RATIO**20 / 0.5,
            "x_samples": (0.95 / (1 - inflated)) ** 25 / 0.4,
            "eval": RATIO ** (5000 / 201) / 0.2,
        },
        rel=1e-12,
    )
    assert (found.binding, found.ceiling) == ("compute", pytest.approx(0.05 * RATIO**30))


def test_open_models_have_no_evaluation_term():
    found = bbdsl.power_ceiling(**SETTING, labeled=4000, models="transparent")
    assert (found.theorem, found.binding, "eval" in found.terms) == (1, "y_samples", False)


def test_spaces_small_and_vast():
    assert bbdsl.power_ceiling(**SETTING, labeled=10, x_space=[0, 1], y_space=2).ceiling == 1
    vast = bbdsl.power_ceiling(**SETTING, labeled=4000, train=10**9, eval=5, x_space=2**4096, y_space=2**4096)
    assert vast.ceiling == pytest.approx(bbdsl.power_ceiling(**SETTING, labeled=4000).ceiling)


def test_no_power_beyond_alpha_at_delta():
    assert bbdsl.power_ceiling(**SETTING | {"at": 0.1}, labeled=math.inf).ceiling == 0.05


@pytest.mark.parametrize(
    "bad", [{"at": 0.2}, {"n": 0}, {"alpha": 1}, {"labeled": -1}, {"models": "open"}, {"n": "2"}]
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(bbdsl.Error, match=next(iter(bad)).replace("at", "instability")):
        bbdsl.power_ceiling(**SETTING | {"labeled": 100} | bad)
