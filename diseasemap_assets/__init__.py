"""diseasemap turns a biobank release into a map of diseases. `Study` and `Atlas` are its Python interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0.dev1"
__all__ = ["Atlas", "Study", "StudyError"]
_HOMES = {"Atlas": "api.atlas", "Study": "api.study", "StudyError": "plumbing.errors"}

if TYPE_CHECKING:
    from diseasemap_assets.api.atlas import Atlas
    from diseasemap_assets.api.study import Study
    from diseasemap_assets.plumbing.errors import StudyError


def __getattr__(name: str) -> Any:
    """Each name is imported when first used, so that `diseasemap --help` is instant."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
