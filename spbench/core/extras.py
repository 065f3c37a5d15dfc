"""How a user gets the packages of an optional feature."""

import shlex


def install_command(extra: str) -> str:
    """It names the packages, and so works wherever spbench was installed from."""
    from importlib import metadata

    installed = next(iter(metadata.distributions(name="spbench")), None)
    parts = (each.partition(";") for each in (installed and installed.requires) or ())
    packages = [name.strip() for name, _, marker in parts if f'== "{extra}"' in marker]
    return shlex.join(["pip", "install", *(packages or [f"spbench[{extra}]"])])
