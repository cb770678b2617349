import numpy as np
import pytest

from faultfirst.study.pieces import in_pieces

INPUTS = np.arange(5000)


def test_resumes_after_an_interruption_and_never_reuses_other_work(tmp_path):
    started_at = []

    def double(rows):
        started_at.append(rows[0])
        if started_at == [0, 2048]:
            raise KeyboardInterrupt
        return 2 * rows

    with pytest.raises(KeyboardInterrupt):
        in_pieces(double, INPUTS, folder=tmp_path, recipe="double")
    resumed, _ = in_pieces(double, INPUTS, folder=tmp_path, recipe="double")
    assert started_at == [0, 2048, 2048, 4096]
    np.testing.assert_array_equal(resumed, 2 * INPUTS)

    other_recipe, _ = in_pieces(np.negative, INPUTS, folder=tmp_path, recipe="negate")
    other_inputs, _ = in_pieces(double, INPUTS + 1, folder=tmp_path, recipe="double")
    np.testing.assert_array_equal(other_recipe, -INPUTS)
    np.testing.assert_array_equal(other_inputs, 2 * INPUTS + 2)
