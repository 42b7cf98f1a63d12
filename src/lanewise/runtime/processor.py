"""The processor that kernels are compiled for: this machine's, or the model that LANEWISE_CPU names."""

from __future__ import annotations

import os

from lanewise.backends.llvm.machine import Machine, host


def chosen_model() -> Machine:
    name = os.environ.get("LANEWISE_CPU")
    return Machine(host().triple, name) if name and name != "native" else host()


def check_known(model: Machine) -> None:
    """LLVM would abort the process over an x86 name that it doesn't know."""
    from lanewise.targets.cpu import x86_models

    if model != host() and model.triple.startswith("x86") and model.cpu not in (models := x86_models()):
        raise ValueError(f"LANEWISE_CPU={model.cpu} is not a processor that we know: use one of {', '.join(models)}")


def runnable(model: Machine) -> Machine:
    """The model without the features that this machine lacks, so that no instruction of its code is illegal here."""
    from lanewise.targets.cpu import target_for

    if model == host():
        return model
    missing = [feature for feature in host().features.split(",") if feature.startswith("-")]
    here = model._replace(features=",".join(missing))
    wanted = target_for(*model).unit
    if target_for(*here).unit is not wanted:
        raise RuntimeError(
            f"code for LANEWISE_CPU={model.cpu} can't run here, since this processor lacks {wanted.name}"
        )
    return here
