"""The units of the variables, where a release's format settles them."""

from diseasemap_assets.sources.blood_tests import BLOOD_TESTS
from diseasemap_assets.study.release_settings import ReleaseSettings

from .values import POSSIBLE

STANDARD_UNITS = {name: test.unit for name, test in BLOOD_TESTS.items()}
STANDARD_UNITS |= {name: unit for name, (_, _, unit) in POSSIBLE.items()}


def units_in(release: ReleaseSettings) -> dict[str, str]:
    return {name: unit for name, unit in STANDARD_UNITS.items() if release.has_standard_unit(name)}
