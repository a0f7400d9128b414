"""`dex find`: which frames of a roll are double exposures."""

from argparse import Namespace
from pathlib import Path

from tqdm import tqdm

from ..errors import DexError
from ..export.roll_sheet import Found, earlier_sheet, save_roll_sheet, thumbnail
from ..files.read import read_scan
from ..film.densitometry import measure_density
from ..film.options import FilmOptions
from .complaints import blame, complain
from .job import check_device, film_options
from .roll import gather_roll


def find_doubles(arguments: Namespace) -> bool:
    """Whether every scan could be read. One that fails does not stop the rest."""
    film, earlier = film_options(arguments), earlier_sheet(arguments.output, arguments.overwrite)
    check_device(arguments.device)
    scans, frames = gather_roll(arguments.scans).scans, []
    for scan in tqdm(scans, unit="scan", leave=False, disable=None):
        try:
            frames.append(_judged(scan, film, arguments))
        except Exception as error:
            complain(blame(scan, error))
    frames.sort(key=lambda frame: -frame.double_chance)
    for frame in frames:
        print(f"{frame.double_chance:4.0%} {'double' if frame.second_exposure_found else 'single'} {frame.scan}")
    if frames:
        print(f"-> {save_roll_sheet(arguments.output, frames, earlier)}")
    return len(frames) == len(scans)


def _judged(scan: Path, film: FilmOptions, arguments: Namespace) -> Found:
    from ..networks.loading import bundled  # These import torch.
    from ..pipeline import judge

    if scan.is_dir():
        raise DexError("there are no scans in this folder")
    density = measure_density(read_scan(scan, None if arguments.encoding == "auto" else arguments.encoding), film)
    frame, chance = judge(density, bundled(arguments.device))
    return Found(scan, chance, chance >= 0.5, thumbnail(frame.working.picture))
