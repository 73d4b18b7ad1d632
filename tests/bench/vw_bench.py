"""Regret on contextual worlds, beside Vowpal Wabbit at the best of its exploration modes.

Usage: python vw_bench.py BANDITCTL [LABELLED_ROWS]
Run it with a Python that has conda-forge's vowpalwabbit and setuptools<80. Vowpal Wabbit keeps its
default learning settings, and plays through its own simulator, --cbify.
"""

import json
import math
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import vowpalwabbit  # type: ignore

MODES = [
    "--epsilon 0.02",
    "--epsilon 0.1",
    "--first 1000",
    "--bag 5",
    "--cover 3",
    "--softmax --lambda 30",
    "--regcb",
    "--regcbopt",
    "--squarecb",
    "--rnd 3",
]

# A request's features in Vowpal Wabbit's text form, and each arm's expected and real reward.
Request = tuple[str, list[float], list[float]]


@dataclass
class World:
    name: str
    scenario: str
    draw: Callable[[random.Random], Iterator[Request]]
    runs: int
    largest_reward: float = 1


def viewing_time(rng: random.Random) -> Iterator[Request]:
    weights = [[rng.gauss(0, 1) for _ in range(5)] for _ in range(30)]
    for _ in range(1400):
        x = [1] + [rng.randrange(2) for _ in range(4)]
        medians = [math.exp(sum(a * b for a, b in zip(x, w)) / 5) for w in weights]
        yield (
            " ".join(f"bit{i}={x[i]}" for i in range(1, 5)),
            [median * math.exp(0.005) for median in medians],
            [median * math.exp(rng.gauss(0, 0.1)) for median in medians],
        )


def segments(low: float, high: float, decisions: int, runs: int) -> World:
    def draw(rng: random.Random) -> Iterator[Request]:
        for _ in range(decisions):
            segment = rng.randrange(2)
            rates = [high, low] if segment == 0 else [low, high]
            yield f"s={segment}", rates, [float(rng.random() < rate) for rate in rates]

    arms = [{"name": s, "ctr": low, "when": [{"feature": "s", "is": s, "ctr": high}]} for s in "01"]
    world = {"features": [{"name": "s", "categories": ["0", "1"]}], "arms": arms}
    scenario = json.dumps({"decisions": decisions, "world": world})
    return World(f"segments, {low:.1%} and {high:.1%}", scenario, draw, runs)


def labelled_rows(path: Path) -> World:
    rows = [line.split() for line in path.read_text().splitlines()]
    labels = sorted({row[-1] for row in rows})

    def draw(rng: random.Random) -> Iterator[Request]:
        for row in rng.sample(rows, len(rows)):
            rewards = [float(label == row[-1]) for label in labels]
            yield " ".join(f"x{i}:{value}" for i, value in enumerate(row[:-1])), rewards, rewards

    return World(path.stem, json.dumps({"world": {"labelled_rows": str(path.resolve())}}), draw, 2)


def vw_regret(world: World, data: Path, expected: list[list[float]], mode: str) -> float:
    chosen = data.with_name(mode)
    flags = f"--cbify {len(expected[0])} --cbify_cs --cb_explore_adf {mode} --quiet"
    losses = f"--loss0 {-world.largest_reward} --loss1 0"
    command = [sys.executable, "-m", "vowpalwabbit", *flags.split(), *losses.split()]
    subprocess.run([*command, "-d", str(data), "-p", str(chosen)], check=True)
    arms = [int(line) - 1 for line in chosen.read_text().split()]
    return sum(max(means) - means[arm] for means, arm in zip(expected, arms, strict=True))


def best_vw_mode(world: World) -> tuple[float, str]:
    regrets = []
    for run in range(world.runs):
        requests = list(world.draw(random.Random(run)))
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
            data = Path(folder, "data")
            with data.open("w") as file:
                for features, _, rewards in requests:
                    costs = (f"{i + 1}:{1 - r / world.largest_reward:.5g}" for i, r in enumerate(rewards))
                    print(*costs, "|", features, file=file)
            play = partial(vw_regret, world, data, [means for _, means, _ in requests])
            regrets.append(list(pool.map(play, MODES)))
    return min((statistics.mean(runs), mode) for mode, runs in zip(MODES, zip(*regrets)))


def our_regret(world: World) -> float:
    command = [sys.argv[1], "simulate", "-f", "-", "--json", "--runs", str(5 * world.runs)]
    out = subprocess.run(command, input=world.scenario, text=True, stdout=subprocess.PIPE, check=True)
    return float(json.loads(out.stdout)["summaries"][0]["regret"])


def main() -> None:
    viewing = "{decisions: 1400, world: {viewing_time: {arms: 30, bits: 4, noise: 0.1}}}"
    worlds = [
        World("viewing time", viewing, viewing_time, 6, 5),
        segments(0.03, 0.04, 100_000, 16),
        segments(0.005, 0.007, 500_000, 4),
        *(labelled_rows(Path(path)) for path in sys.argv[2:]),
    ]
    print("Vowpal Wabbit", vowpalwabbit.__version__)
    ratios = []
    for world in worlds:
        theirs, mode = best_vw_mode(world)
        ours = our_regret(world)
        ratios.append(ours / theirs)
        print(f"{world.name:26} {theirs:7.0f} {mode:22} banditd {ours:5.0f}  {ratios[-1]:.2f}", flush=True)
    print(f"geometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
