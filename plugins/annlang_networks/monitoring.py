"""What the final fit tells the user about its training."""

from annlang.plugin import Floats
from annlang_networks.fitted import Networks
from annlang_networks.teams import Teams


def report(teams: Teams, networks: Networks, scores: Floats, rate: float, until: float | None) -> None:
    monitor = teams.training.monitor
    if monitor is None:
        return
    monitor.training_error, monitor.validation_error = teams.error_curves()
