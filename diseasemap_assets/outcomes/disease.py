"""A disease, as the rows of a list define it."""

from dataclasses import dataclass, field

CATEGORIES = ("acute", "chronic", "infection", "injury", "unknown", "excluded")
CASE, HISTORY, RELATED = ROLES = ("case", "history", "related")


@dataclass(frozen=True, eq=False)
class CodeMap:
    """The codes that a map of phecodes has. A recorded code counts as the longest of them with which it starts."""

    codes: frozenset[str] = field(repr=False)
    file: str
    edition: str | None  # of ICD-10: "who" or "cm"


@dataclass(frozen=True)
class Clause:
    """One row. It matches the records of its vocabulary and sources that match its codes and not its exceptions."""

    codes: tuple[str, ...]
    vocabulary: str = "icd10"
    excepted: tuple[str, ...] = ()
    sources: tuple[str, ...] = ("hospital",)
    role: str = CASE
    names_sources: bool = False  # they are not just the default ones
    unnamed: tuple[str, ...] = ()  # categories inside its ranges that no edition known here has. They match too
    code_map: CodeMap | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Disease:
    name: str
    clauses: tuple[Clause, ...]
    category: str = "unknown"
    sex: str = "both"
    title: str = ""
    reason: str = ""  # why it is excluded, or why it is only counted
    min_records: int = 1
    is_only_counted: bool = False  # no atlas fits it

    @property
    def is_excluded(self) -> bool:
        return self.category == "excluded"

    @property
    def cases(self) -> list[Clause]:
        return [clause for clause in self.clauses if clause.role == CASE]

    @property
    def case_sources(self) -> list[str]:
        return sorted({source for clause in self.cases for source in clause.sources})

    @property
    def vocabulary(self) -> str:
        """The one by which it gets its title and chapter."""
        vocabularies = [clause.vocabulary for clause in self.cases]
        return "icd10" if "icd10" in vocabularies else vocabularies[0]

    @property
    def codes(self) -> tuple[str, ...]:
        """Its case codes in that vocabulary."""
        own = [clause for clause in self.cases if clause.vocabulary == self.vocabulary]
        return tuple(dict.fromkeys(code for clause in own for code in clause.codes if code not in clause.excepted))
