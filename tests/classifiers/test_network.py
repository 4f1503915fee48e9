import numpy as np
import pytest
from scipy.special import expit
from tests.classifiers.cohorts import settings_for

from theramark.classifiers import classify, descent
from theramark.classifiers.descent import Schedule, descend, initial_layers
from theramark.errors import InputError
from theramark.models.curves import CurvePredictor
from theramark.models.network import NetworkPredictor

RANDOM = np.random.default_rng(0)
VALUES = (RANDOM.random((27, 23)) < 0.2).astype(float)
RESPONSE = VALUES[:, :3].max(axis=1)


def keras_network(layers):
    keras = descent.tensorflow().keras
    dense = keras.layers.Dense
    network = keras.Sequential([keras.Input((23,)), dense(256, "relu"), dense(128, "relu"), dense(2, "softmax")])
    network.set_weights(layers)
    return keras, network


def frozen(layers):
    unchanged = CurvePredictor.of([(np.array([0.0, 1]), np.array([0.0, 1]))] * 23)
    return NetworkPredictor(inputs=unchanged, weights=layers[::2], biases=layers[1::2])


@pytest.mark.parametrize(("adam", "rate"), [(False, 0.1), (True, 0.001)])
def test_training_and_the_frozen_network_equal_keras(adam, rate):
    # With one batch and no dropout, neither side has anything left to chance.
    *_, (epoch, layers) = descend(VALUES, RESPONSE, Schedule(adam, rate, 12, 0, dropout=0), seed=5, snapshots=3)
    keras, network = keras_network(initial_layers(23, np.random.default_rng(5)))
    network.compile((keras.optimizers.Adam if adam else keras.optimizers.SGD)(rate), "sparse_categorical_crossentropy")
    for _ in range(epoch):
        network.train_on_batch(VALUES, RESPONSE)
    expected = network(VALUES).numpy()[:, 1]
    assert np.ptp(expected) > 0.3
    np.testing.assert_allclose(expit(frozen(layers).score(VALUES)), expected, atol=1e-5)


def test_dropout_and_the_prior_both_change_what_is_learned():
    def trained(**changes):
        schedule = Schedule(True, 0.001, 300, 0, dropout=0)._replace(**changes)
        return next(descend(VALUES, RESPONSE, schedule, seed=0))[1]

    plain = trained()
    assert np.abs(trained(prior_precision=2)[2]).mean() < np.abs(plain[2]).mean() / 2
    assert not np.allclose(trained(dropout=0.5)[2], plain[2], atol=1e-3)
    assert (trained()[2] == plain[2]).all()


def test_contributions_add_up_and_a_row_does_not_depend_on_its_batch():
    network = frozen([each + 0.01 for each in initial_layers(23, np.random.default_rng(0))])
    effects, scores = network.contributions(VALUES), network.score(VALUES)
    np.testing.assert_allclose(effects.sum(axis=1), scores - network.score(np.zeros((1, 23))), atol=1e-9)
    assert not effects[VALUES == 0].any()
    assert [network.score(row[None])[0] for row in VALUES] == scores.tolist()


def test_without_tensorflow_the_message_names_the_extra(monkeypatch, simulated):
    monkeypatch.setattr(descent, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"theramark\[network\]"):
        classify(simulated, settings_for("network"))
