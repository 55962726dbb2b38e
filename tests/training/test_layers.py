import pytest
import torch

from tutee.training import layers


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: layers.Conv1d(3, 4, 5), (6, 3, 20)),
        (lambda: layers.Conv1d(3, 4, 3, [2], 1, bias=False), (6, 3, 21)),
        (lambda: layers.Conv2d(1, 4, (3, 5), padding=(1, 2)), (6, 1, 8, 20)),
        (lambda: layers.PReLU(4), (6, 4, 3, 5)),
        (lambda: layers.PReLU(4), (6, 4)),
        (layers.Mish, (6, 400)),
    ],
)
def test_training_gives_pytorchs_values_and_gradients(make, shape):
    torch.manual_seed(0)
    layer, x = make(), (10 * torch.randn(shape)).requires_grad_()

    def results(training):
        y = layer.train(training)(x)
        weights = torch.arange(y.numel()).view(y.shape).cos()
        return y, torch.autograd.grad((y * weights).sum(), [x, *layer.parameters()])

    torch.testing.assert_close(results(True), results(False), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("order", [torch.contiguous_format, torch.channels_last])
def test_dropout_drops_its_share_of_values_independently_and_keeps_the_mean(order):
    torch.manual_seed(0)
    dropped = layers.Dropout(0.1)(torch.ones(10001, 3, 7, 5).contiguous(memory_format=order))
    assert dropped.unique().tolist() == pytest.approx([0, 1 / 0.9])
    assert (dropped.mean(0) - 1).abs().max() < 0.02
    assert (torch.corrcoef(dropped.flatten(1).T) - torch.eye(105)).abs().max() < 0.06
