"""Several runs, one after another. This is the loop that is either interpreted or compiled."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rlteach.engine.agent import Agent
from rlteach.engine.env import Env


@dataclass
class Learner:
    """What one thread works with. It serves for run after run."""

    env: Env
    agent: Agent


def run_batch(
    algorithm: Callable[..., None], learner: Learner, options: Any, first: int, stop: int
) -> None:
    env, agent = learner.env, learner.agent
    for run in range(first, stop):
        env._begin_run(run)
        agent._begin_run(run)
        algorithm(env, agent, *options)
        env._end_run()
