"""One process of a data-parallel run: the trainer's command line, leaving evidence in argv[1]."""

import sys
from pathlib import Path

import torch

from faceturn_training.__main__ import app
from faceturn_training.trainer import loop

folder, run = Path(sys.argv.pop(1)), loop.run


def one_plain_step(group):
    """Of three parameters, both processes have a gradient for one, and only the second for one."""
    both, second, frozen = parameters = [torch.ones(1, requires_grad=True) for _ in range(3)]
    optimiser = torch.optim.SGD(parameters, 1.0, weight_decay=0.5)
    group.share_gradients(optimiser)
    (4 * both + 10 * second if group.rank else 2 * both).backward()
    optimiser.step()
    return [both.item(), second.item(), frozen.item()]


def watched(plan, data, begun, group):
    recipe, losses, step = begun.recipe, [], begun.recipe.step
    recipe.step = lambda batch: losses.append(step(batch)) or losses[-1]
    plain = one_plain_step(group)
    record = run(plan, data, begun, group)
    weights = [
        each.detach() for each in (*recipe.generators.parameters(), *recipe.critics.parameters())
    ]
    evidence = {"plain": plain, "weights": weights, "loss": sum(losses[0].values())}
    torch.save(evidence, folder / f"{group.rank}.pt")
    return record


loop.run = watched
app()
