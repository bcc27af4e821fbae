"""The wording of numbers, and prose from templates."""

import difflib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jinja2

from diseasemap_assets.plumbing.errors import StudyError

from .results import Results

FEWEST_FOR_A_PERCENTAGE = 20


def as_text(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:z.2f}"
        case int():
            return f"{value:,}"
    return str(value)


def p_value(p: float | None, name: str = "p") -> str:
    return "no test" if p is None else f"{name} < 0.001" if p < 0.001 else f"{name} = {p:.2g}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def all_of(n: int, noun: str) -> str:
    return {1: f"the one {noun}", 2: f"both {noun}s"}.get(n, f"all {n:,} {noun}s")


def part_of(n: int, base: int, noun: str) -> str:
    """A count with its base, and a percentage if the base can bear one."""
    if n == base:
        return all_of(base, noun)
    has_percentage = base >= FEWEST_FOR_A_PERCENTAGE and 0.01 <= n / base <= 0.99
    percentage = f" ({n / base:.0%})" if has_percentage else ""
    return f"{n:,} of {counted(base, noun)}{percentage}"


def share_of_listed(n: int, base: int) -> str:
    if n == base:
        return all_of(base, "listed disease")
    return f"{f'{n:,}' if n else 'none'} of the {counted(base, 'listed disease')}"


def first_few(names: Sequence[str], limit: int = 10) -> str:
    return ", ".join([*names[:limit], "..."] if len(names) > limit else names)


def unknown_name(kind: str, name: str, known: list[str]) -> StudyError:
    close = difflib.get_close_matches(str(name), known, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"There are: {first_few(known) or 'none'}"
    return StudyError(f"There is no {kind} named {name}. {hint}")


def prose(template: Path, results: Results, **values: Any) -> str:
    """Plain text from a Jinja template, in which `# ` starts a heading and an empty line a paragraph."""
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, finalize=_on_one_line)
    environment.filters |= {"listed": listed, "each_of": _each_of}
    environment.filters["titled"] = lambda terms: [results.naming.in_a_sentence(term) for term in terms]
    return environment.from_string(template.read_text(encoding="utf-8")).render(
        results=results, s=results.settings, release=results.release_settings, ran=results.has, **values
    )


def _each_of(n: int, noun: str) -> str:
    return all_of(n, noun) if n == 1 else f"each of the {counted(n, noun)}"


def _on_one_line(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value).replace("\n", " ")


def listed(items: Iterable[Any]) -> str:
    *most, last = list(map(_on_one_line, items)) or ["nothing"]
    return f"{', '.join(most)} and {last}" if most else last
