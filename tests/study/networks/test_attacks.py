import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy import ndimage

from faultfirst.core.errors import FaultfirstError
from faultfirst.study import attacks
from faultfirst.study.architectures.convolutional import lenet1
from faultfirst.study.datasets.network_inputs import network_inputs
from faultfirst.study.torch_twin import through_torch
from faultfirst.study.training import train

QUICK_PATCH = {"training_rows": 64, "epochs": 5}


@pytest.fixture(scope="module")
def surrogate(fashion, tmp_path_factory):
    folder = tmp_path_factory.mktemp("surrogate")
    images, labels = (array[:1000] for array in fashion)
    settings = {"epochs": 2, "batch_size": 32, "optimizer": "adam", "learning_rate": 0.01}
    out = folder / "model.keras"
    train(lenet1, images, labels, 10, out=out, checkpoints=folder / "saved", seed=0, **settings)
    return keras.saving.load_model(out)


@pytest.fixture(scope="module")
def images(fashion):
    return fashion[0][1000:1100]


@pytest.fixture(scope="module")
def attack(fashion, surrogate, images):
    def attacked(function, rows=images, **settings):
        usual = {"surrogate": surrogate, "training_images": fashion[0][:1000], "seed": 0}
        return function(rows, **usual | settings)

    return attacked


@pytest.fixture(scope="module")
def confidence(surrogate, images):
    """The mean probability left for the classes that the clean images were given."""
    classes = np.argmax(surrogate(network_inputs(images)), axis=1)
    return lambda rows: np.asarray(surrogate(network_inputs(rows)))[
        range(len(rows)), classes
    ].mean()


@pytest.mark.parametrize("function", [attacks.fgm, attacks.bim, attacks.pgd])
@pytest.mark.parametrize(("epsilon", "levels"), [(0.05, 12), (8 / 255, 8)])
def test_epsilon_is_reached_and_never_passed(function, epsilon, levels, attack, images):
    attacked = attack(function, images[:10], epsilon=epsilon)
    assert (attacked.dtype, attacked.shape) == (np.uint8, images[:10].shape)
    assert np.abs(attacked.astype(int) - images[:10]).max() == levels


def test_fgm_follows_the_gradient_away_from_the_prediction(attack, surrogate, images):
    pixels = tf.constant(network_inputs(images))
    with tf.GradientTape() as tape:
        tape.watch(pixels)
        probabilities = surrogate(pixels)
        loss = keras.losses.sparse_categorical_crossentropy(
            np.argmax(probabilities, axis=1), probabilities
        )
    expected = np.clip(images + 12 * np.sign(tape.gradient(loss, pixels)), 0, 255)
    assert np.mean(attack(attacks.fgm) == expected) > 0.999


def test_a_prediction_whose_probability_rounds_to_one_is_still_attacked(attack):
    pixels = keras.Input((2, 2, 1))
    dense = keras.layers.Dense(2, activation="softmax")
    certain = keras.Model(pixels, dense(keras.layers.Flatten()(pixels)))
    dense.set_weights([np.tile([20.0, 0.0], (4, 1)), np.zeros(2)])
    grey = np.full((1, 2, 2, 1), 128, np.uint8)
    assert certain(grey / 255)[0, 0] == 1
    np.testing.assert_array_equal(attack(attacks.fgm, grey, surrogate=certain), grey - 12)


def test_bim_iterates_and_so_does_more_harm_than_fgm(attack, images, confidence):
    one_step = attack(attacks.bim, iterations=1, step=4 / 255)
    assert np.abs(one_step.astype(int) - images).max() == 4
    harmed = [confidence(rows) for rows in (attack(attacks.bim), attack(attacks.fgm), one_step)]
    assert harmed[0] < harmed[1] < harmed[2] < confidence(images)


def test_pgd_starts_at_a_seeded_random_point(attack, images, confidence):
    first = attack(attacks.pgd)
    assert confidence(first) < confidence(images) - 0.1
    np.testing.assert_array_equal(attack(attacks.pgd), first)
    assert np.mean(first != attack(attacks.pgd, seed=1)) > 0.01
    assert np.mean(first != attack(attacks.bim)) > 0.01


def test_gradients_through_torch_give_the_same_attack(attack, surrogate):
    twin = through_torch(surrogate)
    assert np.mean(attack(attacks.bim, surrogate=twin) == attack(attacks.bim)) > 0.99
    patched = [attack(attacks.patch, surrogate=x, **QUICK_PATCH) for x in (twin, surrogate)]
    assert np.abs(patched[0].astype(int) - patched[1]).mean() < 0.1


@pytest.mark.parametrize("name", ["fgm", "bim", "pgd", "patch"])
def test_the_surrogate_never_gets_more_than_a_batch(fashion, surrogate, name):
    sizes, images = [], fashion[0][: attacks.BATCH + 9]

    def counted(batch):
        tf.numpy_function(sizes.append, [tf.shape(batch)[0]], [])
        return batch

    given = keras.Input(shape := surrogate.input_shape[1:])
    watched = keras.Model(given, surrogate(keras.layers.Lambda(counted, shape)(given)))
    getattr(attacks, name)(images, surrogate=watched, training_images=images, seed=0)
    assert max(sizes) == attacks.BATCH


def stickers(attack, background):
    plain = np.full((20, 28, 28, 1), background, np.uint8)
    return attack(attacks.patch, plain, training_rows=32, epochs=2)[..., 0]


def test_the_patch_is_one_disc_that_moves_and_ignores_the_attacked_images(attack):
    on_black, on_white = stickers(attack, 0), stickers(attack, 255)
    covered = on_black == on_white
    assert not on_black[~covered].any()
    assert (on_white[~covered] == 255).all()
    boxes = [ndimage.find_objects(ndimage.label(mask)[0]) for mask in covered]
    assert [len(found) for found in boxes] == [1] * 20
    assert len({(box[0].start, box[1].start) for (box,) in boxes}) > 15
    for image, mask, (box,) in zip(on_black, covered, boxes, strict=True):
        assert (mask[box].shape, mask.sum()) == ((8, 8), 52)  # 0.3 × 28, without the corners
        np.testing.assert_array_equal(image[mask], on_black[0][covered[0]])


def test_the_patch_is_optimised_on_the_training_images(attack, fashion, confidence):
    optimised = attack(attacks.patch, **QUICK_PATCH)
    grey = attack(attacks.patch, **QUICK_PATCH, learning_rate=1e-9)
    assert confidence(optimised) < confidence(grey) - 0.03
    # A long optimisation saturates every pixel, so the data show best after a single step.
    one, other = (
        attack(attacks.patch, epochs=1, training_images=fashion[0][row : row + 1]) for row in (0, 1)
    )
    assert not np.array_equal(one, other)


@pytest.mark.parametrize(
    ("function", "settings", "message"),
    [
        (attacks.fgm, {"epsilon": 8}, "share of the pixel range"),
        (attacks.pgd, {"epsilon": 0.001}, "from 1/255"),
        (attacks.patch, {"scale": 8}, "does not fit 28×28"),
    ],
)
def test_settings_in_the_wrong_unit_are_refused(function, settings, message, attack):
    with pytest.raises(FaultfirstError, match=message):
        attack(function, **settings)
