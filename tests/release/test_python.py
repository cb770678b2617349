import inspect

import numpy as np
import pytest
from release import released

import faultfirst

PINNED = released.stored("python.json")


def assert_takes_the_same_calls(function, pinned):
    parameters = inspect.signature(function).parameters
    positional = [old["name"] for old in pinned if old["kind"] != "KEYWORD_ONLY"]
    assert list(parameters)[: len(positional)] == positional
    for old in pinned:
        assert parameters[old["name"]].kind.name in (old["kind"], "POSITIONAL_OR_KEYWORD")
        if "default" in old:
            assert parameters[old["name"]].default == old["default"], old["name"]
    required = {old["name"]: None for old in pinned if "default" not in old}
    inspect.signature(function).bind(**required)


def test_every_name_is_still_public():
    assert set(PINNED["names"]) <= set(faultfirst.__all__)
    assert [name for name in PINNED["names"] if not hasattr(faultfirst, name)] == []
    assert issubclass(faultfirst.FaultfirstError, ValueError)
    assert isinstance(faultfirst.__version__, str)


@pytest.mark.parametrize("name", PINNED["functions"])
def test_a_function_takes_the_same_calls(name):
    assert_takes_the_same_calls(getattr(faultfirst, name), PINNED["functions"][name])


def test_results_keep_their_attributes(now):
    results = released.results()
    for kind, attributes in PINNED["results"].items():
        assert isinstance(results[kind], getattr(faultfirst, kind))
        for name, pinned in attributes.items():
            value = getattr(results[kind], name)
            if isinstance(pinned, list):
                assert_takes_the_same_calls(value, pinned)
            else:
                assert pinned in [base.__name__ for base in type(value).__mro__], (kind, name)

    assert len(results["Ranking"]) == 50
    assert np.asarray(results["Predictions"]).dtype == np.float32
    np.testing.assert_allclose(results["Predictions"], np.load("q.npy"), atol=1e-5)
    assert not released.lost(released.stored("answers.json")["score"], results["Score"].as_json())
    assert 10 in results["Score"].pfd
