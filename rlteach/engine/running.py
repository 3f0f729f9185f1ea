"""The two ways to carry out an experiment: interpreted, or compiled on every core."""

import copy
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from rlteach.engine import sources
from rlteach.engine.batch import Learner, run_batch
from rlteach.engine.experiment import Experiment
from rlteach.engine.progress import progress_bar
from rlteach.engine.settings import Algorithm


class RunFailed(Exception):
    """Carries an error in compiled code, and the run that met it."""


def run_interpreted(experiment: Experiment, advice: str = "", only: slice | None = None) -> None:
    """On the calling thread, where a bug gives an ordinary traceback and Stop always works."""
    settings, done = experiment.settings, experiment.arrays.progress
    learner, options = experiment.learner(), tuple(settings.options.values())
    with progress_bar(f"{settings.algorithm.__name__}{advice}") as bar:
        vars(learner.env)["_heartbeat"] = lambda: bar.update(done.mean() - bar.n)
        for batch in [only] if only else experiment.batches():
            run_batch(settings.algorithm, learner, options, batch.start, batch.stop)
            _require_tables_in_place(learner)
            experiment.collect(batch, learner)


def _require_tables_in_place(learner: Learner) -> None:
    for name in "QV":
        if not np.shares_memory(getattr(learner.agent, name), getattr(learner.env._record, name)):
            raise ValueError(
                f"the algorithm replaced agent.{name}, so what it learned would be lost; change "
                f"the table in place, as in agent.{name}[:] = ..."
            )


def cores() -> int:
    from rlteach.engine.compiler import native

    return native.cores()


def run_compiled(experiment: Experiment, algorithm: Algorithm) -> None:
    """On other threads, so that this one is free to show progress and to hear an interrupt."""
    from rlteach.engine.compiler import native  # Numba takes a while to import

    name, done = algorithm.__name__, experiment.arrays.progress
    options = tuple(experiment.settings.options.values())
    is_ours = sources.is_fingerprinted(algorithm)
    batches = iter(experiment.batches())  # shared: each thread takes the next when it is free

    def work() -> None:
        learner, batch = experiment.learner(), slice(0, 1)
        try:
            # Compiled code must not share a list with another thread.
            run = native.bind(algorithm, learner, options if is_ours else copy.deepcopy(options))
            for batch in batches:
                run(batch.start, batch.stop)
                experiment.collect(batch, learner)
        except Exception as error:
            if is_ours or isinstance(error, MemoryError):
                raise
            unfinished = int(np.argmin(experiment.arrays.episodes[batch] > 0))
            raise RunFailed(error, batch.start + unfinished) from None

    def finish(jobs: list[Future[Any]]) -> None:
        while (state := wait(jobs, 0.1, FIRST_EXCEPTION)).not_done:
            for job in state.done:
                job.result()
            if done.any():
                bar.desc = name
            bar.update(done.mean() - bar.n)
        for job in jobs:
            job.result()

    def announce() -> None:
        bar.desc = f"Compiling {name}. This takes a few seconds, once."

    pool = ThreadPoolExecutor(experiment.threads)
    try:
        with progress_bar(name) as bar, native.on_compilation(announce):
            finish([pool.submit(work) for _ in range(experiment.threads)])
    finally:
        experiment.stop[0] = True
        pool.shutdown(wait=False)
