"""Onboarding on pictures, sound, and several modalities at once."""

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from synthetic import CLASSES, accuracy, person

import tutee
from tutee import TuteeError
from tutee.model.features import pictures
from tutee.model.frontend import Spectrograms, front_end
from tutee.samples.layout import Layout

QUICK_HAT = tutee.Hat(epochs=40)


def few_labels(samples):
    return samples.with_labels([c if samples.labels.index(c) == row else None for row, c in enumerate(samples.labels)])


def filled(folder, sources, architecture):
    pool = tutee.Pool.create(folder)
    for i, samples in enumerate(sources):
        pool.add(f"source-{i}", tutee.train(samples, architecture), samples)
    return pool


def speaker(seed, sitting=0):
    """Tones that rise, fall or stay, at any loudness, pace and place in the clip."""
    rng, pitch = np.random.default_rng([seed, sitting]), 700 + 60 * seed
    slopes, x = {"rise": 0.6, "fall": -0.6, "stay": 0}, 1e-4 * rng.normal(size=(30, 1, 4000))
    labels = list(slopes) * 10
    for clip, label in zip(x, labels, strict=True):
        steps, start = rng.integers(1500, 2500), rng.integers(1400)
        hertz = pitch * (1 + slopes[label] * np.linspace(-0.5, 0.5, steps))
        clip[0, start : start + steps] += rng.uniform(0.05, 1) * np.sin(2 * np.pi * np.cumsum(hertz) / 8000)
    return tutee.Samples(x, labels, rate_hz=8000)


@pytest.mark.parametrize(("recipe", "architecture"), [("auto", None), ("auto", "tpn-s"), (QUICK_HAT, None)])
def test_sound(tmp_path, recipe, architecture):
    pool = filled(tmp_path, [speaker(0), speaker(4)], "bands-l")
    model = tutee.onboard(pool, few_labels(speaker(2)), recipe=recipe, architecture=architecture).model
    assert accuracy(model, later := speaker(2, sitting=1)) > 0.85
    assert tutee.Learner(model).learn_one(later.x[0], "rise") == model.predict(later.x[:1])[0]


def test_the_spectrogram_puts_a_tone_in_its_mel_band():
    layout = Layout(shape=(1, 4000), rate_hz=16_000)
    centres = 700 * np.expm1(np.linspace(np.log1p(60 / 700), np.log1p(8000 / 700), 34)[1:-1])
    tones = np.sin(2 * np.pi * centres[[5, 17, 30], None, None] * np.arange(4000) / 16_000).astype("f4")
    assert Spectrograms(layout)(tones).mean(2).argmax(1).tolist() == [5, 17, 30]


def sensors(seed, names, sitting=0):
    """The wrist tells only the first two classes from the others, and the ankle only every other one."""
    blind = {"wrist": ("jump", "jump", "sit", "sit"), "ankle": ("run", "walk", "run", "walk"), "chest": ("swim",) * 4}
    x = {
        name: np.concatenate([person(seed, [c], sitting=4 * sitting + i).x for i, c in enumerate(blind[name])])
        for name in names
    }
    return tutee.Samples(x, np.repeat(CLASSES, 24), rate_hz=50)


def test_sources_with_only_some_of_the_modalities_help(tmp_path):
    sources = [sensors(0, ["wrist"]), sensors(1, ["ankle"]), sensors(2, ["wrist"]), sensors(3, ["ankle", "chest"])]
    pool = filled(tmp_path, sources, "tinyadnet-s")
    target, later = sensors(9, ["wrist", "ankle"]), sensors(9, ["ankle", "chest", "wrist"], sitting=1)
    result = tutee.onboard(pool, target.with_labels([None] * 96))
    assert accuracy(result.model, later) > 0.9
    assert result.model.predict(later.x) == result.model.predict(later)
    assert tutee.Learner(result.model).predict_one({name: x[0] for name, x in later.x.items()}) == "jump"
    hat = tutee.onboard(pool, few_labels(target), recipe=tutee.Hat(epochs=40, eta=1))
    assert {source.name for source in hat.report.sources} == {"source-0", "source-1", "source-2"}
    assert accuracy(hat.model, later) > 0.7
    assert accuracy(tutee.onboard(pool, few_labels(target), architecture="tinyadnet-s").model, later) > 0.9
    pool.remove("source-3")
    assert (pool.verify(), pool.summary("chest")) == ([], None)
    assert accuracy(tutee.onboard(pool, few_labels(later), architecture="bands-s").model, later) > 0.9
    with pytest.raises(TuteeError, match="name them alike"):
        tutee.onboard(pool, sensors(9, ["chest"]))


@pytest.fixture
def published():
    try:
        return pictures.weights()
    except TuteeError:
        pytest.skip("the model hub cannot be reached")


def drawings(seed):
    rng, x, labels = np.random.default_rng(seed), [], ["ellipse", "rectangle", "line"] * 5
    for label in labels:
        picture = Image.new("RGB", (40, 40), tuple(rng.integers(180, 256, 3).tolist()))
        corners = [*rng.integers(2, 10, 2).tolist(), *rng.integers(28, 38, 2).tolist()]
        getattr(ImageDraw.Draw(picture), label)(corners, fill=tuple(rng.integers(100, size=3).tolist()), width=2)
        x.append(np.asarray(picture).transpose(2, 0, 1))
    return tutee.Samples(x, labels)


def test_pictures(tmp_path, published):
    pool, later = filled(tmp_path, [drawings(0), drawings(1)], "squeezenet-mini"), drawings(3)
    model = tutee.onboard(pool, drawings(2).with_labels([None] * 15)).model
    assert (model.architecture, accuracy(model, later)) == ("dinov2-probe", 1)
    small = tutee.onboard(pool, few_labels(drawings(2)), recipe=tutee.Hat(epochs=20), architecture="mobilenetv3-small")
    assert accuracy(small.model, later) > 0.5


def test_the_picture_encoder_matches_timms(published):
    import timm

    reference = timm.create_model("vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=224).eval()
    x = np.kron(drawings(0).x[:2, :, 6:34, 6:34], np.ones((8, 8), "f4"))
    x[:, 0, 0, :2] = 0, 255
    scaled = (x / 255 - pictures.IMAGENET_MEANS[:, None, None]) / pictures.IMAGENET_DEVIATIONS[:, None, None]
    expected = reference(torch.tensor(scaled).float()).detach().numpy()
    assert np.corrcoef(front_end(Layout(shape=(3, 224, 224)))(x).ravel(), expected.ravel())[0, 1] > 0.99
