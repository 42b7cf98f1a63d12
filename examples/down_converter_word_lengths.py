"""Takes the receiver of down_converter.py from its generous formats to the fewest bits, and then to firmware."""

import argparse
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from down_converter import Adc, Coefficient, DownConverter, Mixer, Phase, down_convert, two_carriers

import lanewise as lw


def choose_formats(x, step, decibels, executor):
    loudest = Adc.array(np.cos(2 * np.pi * 0.2005 * np.arange(len(x))))
    profile = DownConverter(Mixer(step)).process.profile(x) + DownConverter(Mixer(step)).process.profile(loudest)
    proposals = profile.propose()
    print(proposals, end="\n\n")

    formats = proposals.formats | {Coefficient: Coefficient}  # only a table has that one, so no profile sees it
    del formats[Phase]  # its width is the tuning step, which noise doesn't decide
    return lw.search_formats(down_convert, x, step, formats=formats, at_least=decibels, executor=executor)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sqnr", type=float, default=50, help="in decibels, against floats (default: %(default)s)")
    parser.add_argument("--dask", action="store_true", help="run the trials on a local Dask cluster")
    parser.add_argument("--export", type=Path, metavar="FOLDER", help="write C, an object and HDL vectors there")
    options = parser.parse_args()

    x, step = two_carriers(1 << 13)
    with ExitStack() as stack:
        executor = None
        if options.dask:
            from distributed import Client

            executor = stack.enter_context(Client(host="127.0.0.1", dashboard_address=None)).get_executor()
        found = choose_formats(x, step, options.sqnr, executor)
    print(found)

    other, _ = two_carriers(1 << 15)
    ideal = lw.run_with_floats(down_convert, other, step)
    before, after = down_convert(other, step), lw.with_formats(down_convert, found.formats)(other, step)
    print(f"on a longer recording: {lw.sqnr(before, ideal):.1f} dB before, {lw.sqnr(after, ideal):.1f} dB after")

    receiver = lw.with_formats(DownConverter(Mixer(step)), found.formats)
    for target in ("c", "cortex-m4", "readmemh") if options.export else ():
        paths = receiver.process.export(options.export / target, x[:512], target=target)
        print(f"{len(paths)} files in {options.export / target}")


if __name__ == "__main__":
    main()
