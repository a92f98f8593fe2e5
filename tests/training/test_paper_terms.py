"""Each loss term on a case small enough to work out on paper."""

import math

import pytest
import torch
from pytest import approx

from faceturn_training.losses.terms import parameter_norm
from faceturn_training.models.paper import terms


def picture(*rows):
    return torch.tensor(rows, dtype=torch.float32)[None, None]


def test_the_wasserstein_terms():
    real, made = torch.tensor([3.0, 5.0]), torch.tensor([-1.0, 2.0])
    assert terms.wasserstein_critic(real, made) == -3.5
    assert terms.wasserstein_generator(made) == -0.5


def test_the_penalty_takes_each_samples_own_norm():
    slopes = torch.tensor([[3.0, 4.0], [0.0, 1.0]]).view(2, 1, 1, 2).requires_grad_()
    penalty = terms.gradient_penalty(lambda x: x * slopes, *torch.rand(2, 2, 1, 1, 2))
    penalty.backward()
    assert penalty.item() == approx((4**2 + 0**2) / 2)
    assert slopes.grad.flatten().tolist() == approx([4 * 3 / 5, 4 * 4 / 5, 0, 0])


def test_the_penalty_is_taken_between_the_real_and_the_made():
    torch.manual_seed(0)
    real, made = torch.ones(4000, 1, 1, 1), torch.full((4000, 1, 1, 1), 4.0)
    # The slope is x, uniform on 1 to 4, and the mean of (x - 1)^2 there is 3.
    assert terms.gradient_penalty(lambda x: x**2 / 2, real, made).item() == approx(3, abs=0.15)


def test_phi_averages_relative_l1_over_layers_and_adds_networks():
    made = [[picture([1, 5]), picture([7])], [picture([0])]]
    real = [[picture([2, 2]), picture([10])], [picture([-4])]]
    assert terms.phi(made, real).item() == approx((2 / 2 + 3 / 10) / 2 + 4 / 4)


def test_the_regulariser_is_the_mean_norm_of_the_tensors():
    assert parameter_norm([torch.tensor([3.0, 4.0]), torch.tensor([[12.0], [5.0]])]) == 9


def test_the_distances():
    first, second = picture([1, 2], [3, 4]), picture([1, 0], [3, 8])
    assert terms.reconstruction(first, second) == terms.feature_identity(first, second) == 5
    assert terms.cycle(first, second) == 1.5


def test_smoothing_sums_over_a_sketch_and_averages_over_the_batch():
    sketches = torch.cat([picture([1, 2], [4, 8]), picture([5, 5], [5, 5])])
    assert terms.smoothing(sketches) == (1 + 16 + 9 + 36) / 2


def test_conditional_enhancement_is_the_cross_entropy():
    loss = terms.conditional_enhancement(torch.tensor([[1.0, 2.0, 5.0]]).log(), torch.eye(3)[1:2])
    assert loss.item() == approx(math.log(4))


@pytest.mark.parametrize(("cell", "scales"), [(1, 1), (2, 2), (4, 3)])
def test_a_chequered_error_counts_at_the_scales_that_resolve_it(cell, scales):
    stripes = (-1.0) ** (torch.arange(8) // cell)
    error = torch.outer(stripes, stripes)[None, None]
    assert terms.multi_scale_pixel(error, torch.zeros(1, 1, 8, 8)).item() == approx(scales / 3)
