"""What Dagster must know when it loads the definitions. A change to any of this needs them loaded again."""

import json
from dataclasses import asdict, dataclass, field

import dagster as dg

from diseasemap_assets.analyses.catalogue import plan_of
from diseasemap_assets.declarations.steps import Step
from diseasemap_assets.outcomes.lists.finding import disease_lists, names_in
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.plumbing.files import replacing
from diseasemap_assets.report.publication import GRAPH, publish
from diseasemap_assets.study.folder import Release, StudyFolder
from diseasemap_assets.study.settings import RefreshSettings
from diseasemap_assets.study.toml_files import place_of

# A study with labels has no diseases before its first release. A run of all keys fits whatever is listed by then.
NO_DISEASES_YET = ["all"]


@dataclass(frozen=True)
class Shape:
    diseases: list[str] = field(default_factory=NO_DISEASES_YET.copy)  # the partitions
    off: list[str] = field(default_factory=list)  # assets that are left out of the graph
    has_sensor: bool = True
    cron: str | None = None

    @property
    def steps(self) -> list[Step]:
        return [step for step in GRAPH.steps if step.asset not in self.off]

    def parents_of(self, step: Step) -> list[Step]:
        parents = [each for each in GRAPH.parents_of(step) if each.asset not in self.off]
        if step is not publish:
            return parents
        # It reads every step, but an edge from each would hide the rest of the graph.
        feeding_others = {each for parent in parents for each in self.parents_of(parent)}
        return [each for each in parents if each not in feeding_others]


def shape_of(study: StudyFolder, release: Release | None) -> Shape:
    plan = plan_of(study)
    lists = disease_lists(study, release, plan)
    diseases = names_in(*(lists[name] for name, wanted in plan.lists.items() if wanted.is_fitted))
    off = [step.asset for step in GRAPH.switched_off(study.settings)]
    return Shape(diseases or NO_DISEASES_YET, off, study.settings[RefreshSettings].sensor, cron_of(study))


def newest_shape(study: StudyFolder) -> Shape:
    return shape_of(study, study.release() if study.releases() else None)


def cron_of(study: StudyFolder) -> str | None:
    if cron := study.settings[RefreshSettings].cron:
        try:
            dg.ScheduleDefinition(job_name="any", cron_schedule=cron)
        except dg.DagsterInvalidDefinitionError:
            place = place_of(study.settings_file, "cron")
            raise StudyError(f'{place}: refresh.cron is not a cron schedule such as "0 2 * * *".') from None
    return cron


def shape_to_load(study: StudyFolder) -> Shape:
    """While a file has a mistake, the last good shape keeps the UI up, and the sensors name the mistake."""
    last_good = study.private() / "shape.json"
    try:
        shape = newest_shape(study)
    except StudyError:
        return Shape(**json.loads(last_good.read_bytes())) if last_good.exists() else Shape()
    with replacing(last_good, is_durable=True) as temporary:
        temporary.write_text(json.dumps(asdict(shape)))
    return shape
