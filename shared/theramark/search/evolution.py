"""One run of the genetic algorithm."""

from dataclasses import dataclass

import numpy as np

from theramark.arrays import Array, Floats
from theramark.search.breeding import breed, pack
from theramark.search.fitness import Dataset, draw_shuffles, fitness
from theramark.search.settings import SearchSettings


@dataclass(frozen=True)
class Individuals:
    masks: Array
    fitness: Floats

    def fittest(self, count: int) -> "Individuals":
        """The best `count`, in their present order. Of equals, the earlier ones stay."""
        if count >= len(self.fitness):
            return self
        cut = np.partition(self.fitness, -count)[-count] if count else np.inf
        kept, tied = self.fitness > cut, np.flatnonzero(self.fitness == cut)
        kept[tied[: count - kept.sum()]] = True
        return Individuals(self.masks[kept], self.fitness[kept])

    @staticmethod
    def joined(*groups: "Individuals") -> "Individuals":
        return Individuals(
            np.concatenate([each.masks for each in groups]), np.concatenate([each.fitness for each in groups])
        )


@dataclass(frozen=True)
class Run:
    """`fittest` are those that could be among the best of all runs. `history` is (generations, 2): mean, best."""

    fittest: Individuals
    history: Floats


def evolve(data: Dataset, settings: SearchSettings, seed: int) -> Run:
    random = np.random.default_rng(seed)
    features, size = len(data.gap_of), settings.population
    mutants, elite_count = round(settings.mutant_share * size), round(settings.elite_share * size)
    masks = pack(random.random((size, features), dtype=np.float32) < settings.initial_share)
    elites = Individuals(masks[:0], np.empty(0))
    seen: list[Individuals] = []
    history = np.empty((settings.generations, 2))
    for generation in range(settings.generations):
        current = Individuals(masks, fitness(data, masks, draw_shuffles(data, size, random)))
        history[generation] = current.fitness.mean(), current.fitness.max()
        seen.append(current)
        if len(seen) * size > 3 * settings.individuals_kept + size:
            seen = [Individuals.joined(*seen).fittest(settings.individuals_kept)]
        elites = Individuals.joined(elites, current).fittest(elite_count)
        pool = Individuals.joined(current, elites)
        masks = breed(pool.masks, pool.fitness, features, mutants, size - mutants, settings.mutation_rate, random)
    return Run(Individuals.joined(*seen).fittest(settings.individuals_kept), history)
