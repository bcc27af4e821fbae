"""Common names for the words of diseases' titles. The list is model-labelled, and serves only the search."""

import re
import tomllib
from functools import cache
from pathlib import Path


@cache
def _names_by_words() -> dict[re.Pattern[str], list[str]]:
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {re.compile(rf"\b{re.escape(words)}", re.IGNORECASE): names.split(", ") for words, names in listed.items()}


def common_names(*titles: str) -> list[str]:
    text = "; ".join(titles)
    return list(
        dict.fromkeys(name for words, names in _names_by_words().items() if words.search(text) for name in names)
    )
