"""A back end with its settings. Each candidate gives one result."""

from dataclasses import dataclass, field

from spbench.bench.problems.options import Variant
from spbench.bench.timing.sampling import Sampler
from spbench.kernels.backends import BACKENDS, Backend
from spbench.kernels.job import Settings, Timer


@dataclass(frozen=True)
class Candidate:
    backend: Backend
    settings: Settings
    variant: Variant = field(default_factory=Variant)

    @property
    def device_owner(self) -> "Candidate":
        """Our own back end on the same device and threads, which measures the floor there."""
        settings = Settings(self.settings.threads, self.settings.device)
        return Candidate(BACKENDS[self.backend.device_owner], settings, self.variant)

    def sampler(self, timer: Timer, cold: bool) -> Sampler:
        owner = self.device_owner
        evict = owner.backend.evictor(owner.settings) if cold else None
        return Sampler(timer, evict, self.backend.linger if self.settings.threads > 1 else 0)
