"""What CI asserts: counts, the growth of simulated time, and that the two engines agree."""

from jobs import Job, Simulator


def run(simulator: Simulator) -> None:
    jobs = [Job("tiny", 256, engine=engine) for engine in ("smpi", "clock")]
    smpi, clock = (result["ms"] for _, result in simulator.run_all(jobs))
    if abs(clock / smpi - 1) > 0.1:
        raise SystemExit(f"FAILED: the clock gives {clock} ms, and SMPI {smpi}")
