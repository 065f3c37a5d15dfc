"""Where cards, drivers and compilers differ, through the stand-in driver."""

import json
from dataclasses import dataclass, replace

import pytest
from emulation import EMULATED_32, EMULATED_64

from spbench.core.errors import KernelError, UnavailableError
from spbench.kernels.backends import BACKENDS
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.gpu import clock
from spbench.kernels.gpu.clock import STREAM
from spbench.kernels.gpu.module import load
from spbench.kernels.job import Settings


def time_nothing(backend):
    clock.event_timer(backend.implementation.device(Settings()), lambda: None)(1)


@pytest.mark.parametrize("backend", [EMULATED_32, EMULATED_64], ids=lambda backend: backend.name)
def test_the_delay_lasts_as_long_as_was_asked(monkeypatch, backend):
    """By the emulator's own count of cycles."""
    monkeypatch.setattr(clock, "_LEAST_DELAY", 4e-3)
    time_nothing(backend)
    assert 4e-3 <= backend.library.seconds_waited() < 8e-3


def test_an_emulated_wait_on_amds_cycle_counter_never_ends(monkeypatch):
    monkeypatch.setattr(clock, "_LEAST_DELAY", 4e-3)
    with pytest.raises(KernelError, match="timeout"):
        time_nothing(replace(EMULATED_64, fault=("wall_clock64()", "clock64()")))


def test_emulated_amd_cards_with_no_name_do_not_share_kernels(monkeypatch, tmp_path):
    def load_on(gcn_name, card):
        backend = replace(EMULATED_64, card=card, gcn_name=gcn_name)
        device = backend.implementation.device(Settings())
        assert f"--offload-arch={gcn_name}" in device.target.flags
        return device.name, load(device, Spec(STREAM)).origin

    assert EMULATED_64.library  # The driver itself comes from the usual cache.
    monkeypatch.setenv("SPBENCH_CACHE", str(tmp_path))
    assert load_on("gfx90a:xnack-", "") == ("gfx90a:xnack-", "compiled")
    assert load_on("gfx90a:xnack+", "") == ("gfx90a:xnack+", "compiled")
    assert load_on("gfx90a:xnack+", "MI210") == ("MI210", "cached")


@dataclass(frozen=True)
class Nvrtc:
    release: tuple[int, int] | None
    architectures: tuple[int, ...] = ()
    hip = False

    @property
    def version(self):
        if not self.release:
            raise UnavailableError("NVRTC was not found")
        return "NVRTC {}.{}".format(*self.release)


NVRTC_12, NVRTC_13 = Nvrtc((12, 9), (60, 70, 75, 80, 90)), Nvrtc((13, 0), (75, 80, 90, 110))
NO_NVRTC = Nvrtc(None)


@pytest.fixture
def listed(spb, monkeypatch):
    """The row of `backends` for such a machine."""

    def describe(capability, driver, compiler):
        machine = {"capability": capability, "driver_version": driver, "compiler": compiler}
        backend = replace(EMULATED_32, name="cuda", device_owner="cuda", **machine)
        monkeypatch.setattr("spbench.cli.backends.BACKENDS", {"cuda": backend})
        monkeypatch.setitem(BACKENDS, "cuda", backend)
        (row,) = json.loads(spb("backends", "--format", "json").stdout)
        return row

    return describe


@pytest.mark.parametrize(
    ("capability", "driver", "compiler"),
    [(70, 12020, NVRTC_12), (70, 13000, NVRTC_12), (90, 12000, NVRTC_12), (75, 13000, NVRTC_13)],
)
def test_a_card_driver_and_compiler_that_fit_are_available(listed, capability, driver, compiler):
    assert listed(capability, driver, compiler)["available"]


@pytest.mark.parametrize(
    ("capability", "driver", "compiler", "cause", "cure"),
    [
        (
            70,
            13000,
            NVRTC_13,
            "NVRTC 13.0 cannot compile for emulator (sm_70)",
            "nvidia-cuda-nvrtc-cu12",
        ),
        (80, 12040, NVRTC_13, "supports CUDA 12.4, and cannot load", "nvidia-cuda-nvrtc-cu12"),
        (110, 13000, NVRTC_12, "NVRTC 12.9 cannot compile for", "a newer NVRTC"),
        (80, 11080, NVRTC_12, "supports CUDA 11.8, which is too old", "driver 525"),
        (60, 12040, NVRTC_12, "(sm_60) is too old", "--backend c"),
        (70, 13000, NO_NVRTC, "NVRTC was not found", "nvidia-cuda-nvrtc-cu12"),
        (90, 12040, NO_NVRTC, "NVRTC was not found", "nvidia-cuda-nvrtc-cu12"),
        (90, 13000, NO_NVRTC, "NVRTC was not found", "nvidia-cuda-nvrtc<13.1"),
    ],
)
def test_a_mismatch_names_the_cure(spb, listed, capability, driver, compiler, cause, cure):
    row = listed(capability, driver, compiler)
    assert not row["available"]
    assert cause in row["detail"]
    assert cure in row["detail"]
    assert row["detail"] in spb("csr2coo", "--backend", "cuda", code=3).stderr
