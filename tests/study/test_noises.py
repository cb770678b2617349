import numpy as np
import pytest
import yaml
from conftest import ROOT

from faultfirst.core.errors import FaultfirstError
from faultfirst.study import noises
from faultfirst.study.changed_rows import choose_changed_rows, overlay

NOISES = yaml.safe_load((ROOT / "config.yaml").read_text())["noises"]
SIDE = 41
CENTRE = SIDE // 2


def noisy(code, images, training_images=None, seed=0):
    entry = NOISES[code]
    return noises.apply_noise(
        getattr(noises, entry["function"]),
        images,
        training_images=images if training_images is None else training_images,
        seed=seed,
        **entry.get("settings", {}),
    )


def flat(value, channels=3, count=200):
    return np.full((count, 16, 16, channels), value, np.uint8)


def moved_dots(code, down, across):
    """Where a dot at this offset from the centre ends up, in each of 200 images."""
    images = np.zeros((200, SIDE, SIDE, 1), np.uint8)
    images[:, CENTRE + down, CENTRE + across] = 255
    weights = noisy(code, images)[..., 0].astype(float)
    weights /= weights.sum(axis=(1, 2), keepdims=True)
    offsets = np.arange(SIDE) - CENTRE
    return weights.sum(axis=2) @ offsets, weights.sum(axis=1) @ offsets


@pytest.fixture(scope="module")
def photos(fashion_sample):
    return fashion_sample["images"][:400, ::2, ::2, None]


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("code", NOISES)
def test_changes_the_chosen_rows_only_and_repeats(code, channels, photos):
    images = photos.repeat(channels, axis=3)
    rows = choose_changed_rows(len(images), 0.3, seed=1)
    changed = noisy(code, images[rows], images)
    differing = np.flatnonzero((overlay(images, changed, rows) != images).any(axis=(1, 2, 3)))

    assert len(rows) == 120
    assert set(differing) <= set(rows)
    # A drawn shift can round to none at all.
    assert len(differing) >= (80 if code in ("HS", "WS", "CSR", "SP") else 118)
    np.testing.assert_array_equal(changed, noisy(code, images[rows], images))


def test_seed_matters(photos):
    assert (noisy("RO", photos, seed=1) != noisy("RO", photos, seed=2)).any()


def test_flips(photos):
    np.testing.assert_array_equal(noisy("HF", photos), photos[:, :, ::-1])
    np.testing.assert_array_equal(noisy("VF", photos), photos[:, ::-1])


@pytest.mark.parametrize(("code", "axis"), [("HS", 0), ("WS", 1)])
def test_shift_moves_along_one_axis_by_up_to_a_fifth(code, axis):
    moves = moved_dots(code, 0, 0)
    np.testing.assert_allclose(moves[1 - axis], 0, atol=0.01)
    assert (moves[axis].min(), moves[axis].max()) == pytest.approx((-8.2, 8.2), abs=0.5)


def test_rotation_keeps_the_radius_and_turns_up_to_45_degrees():
    down, across = moved_dots("RO", 0, 12)
    degrees = np.degrees(np.arctan2(down, across))
    np.testing.assert_allclose(np.hypot(down, across), 12, atol=0.2)
    assert (degrees.min(), degrees.max()) == pytest.approx((-45, 45), abs=2)


def test_shear_slides_rows_by_up_to_half_a_radian():
    down, across = moved_dots("SR", 12, 0)
    radians = np.arctan2(across, down)
    assert down.min() > 10
    assert (radians.min(), radians.max()) == pytest.approx((-0.5, 0.5), abs=0.03)


def test_zoom_magnifies_both_axes_alike_up_to_twice():
    down, across = moved_dots("ZOO", 8, 8)
    np.testing.assert_allclose(down, across, atol=0.05)
    assert (down.min() / 8, down.max() / 8) == pytest.approx((1, 2), abs=0.06)


def test_channel_shift_adds_one_number_to_each_channel():
    shifts = noisy("CSR", flat(128)).astype(int) - 128
    assert (shifts == shifts[:, :1, :1]).all()
    assert (shifts[..., 0] != shifts[..., 1]).mean() > 0.9
    assert 75 <= np.abs(shifts).max() <= 80


def test_contrast_stretches_from_mid_grey():
    assert [noisy("CON", flat(value)).max() for value in (27, 107, 127, 147)] == [0, 97, 127, 157]


def test_brightness_multiplies_a_whole_image():
    factors = noisy("BRI", flat(80)) / 80
    assert (factors == factors[:, :1, :1, :1]).all()
    assert (factors.min(), factors.max()) == pytest.approx((0.2, 3), abs=0.08)


def test_gaussian_noise_has_its_variance():
    added = (noisy("GAS", flat(128)) - 128.0) / 255
    assert added.mean() == pytest.approx(0, abs=1e-3)
    assert added.var() == pytest.approx(0.001, rel=0.05)


def test_salt_and_pepper_each_take_one_pixel_in_a_hundred():
    values, counts = np.unique(noisy("SP", flat(128)), return_counts=True)
    assert values.tolist() == [0, 128, 255]
    np.testing.assert_allclose(counts / counts.sum(), [0.01, 0.98, 0.01], atol=0.002)


def test_standardising_uses_the_training_rows_statistics():
    training = np.concatenate([flat(80), flat(120)])  # mean 100, deviation 20
    assert [noisy("FSN", flat(value), training).max() for value in (40, 100, 160)] == [0, 128, 255]


def test_whitening_decorrelates_neighbours(photos):
    def correlation(images):
        return np.corrcoef(images[:, 7, 7, 0], images[:, 8, 7, 0])[0, 1]

    assert correlation(photos) > 0.7
    assert abs(correlation(noisy("ZCA", photos))) < 0.35


def test_a_noise_that_changes_the_size_is_refused(photos):
    def shrink():
        return noises.iaa.Resize(8)

    with pytest.raises(FaultfirstError, match="shrink"):
        noises.apply_noise(shrink, photos, training_images=photos, seed=0)
