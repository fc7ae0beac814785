from argparse import ArgumentParser
from typing import Any

from clusterstudy.common.formatting import format_count
from study.db.schema import prepare_database
from study.management.base import StudyCommand, add_json_option, make_integer_parser
from study.management.behaviour import add_behaviour_options, parse_behaviour_options
from study.management.progress import show_progress
from study.services.permissions import record_audit_entry
from study.services.studies import find_study
from study.simulation.effects import EFFECT_DESCRIPTION, parse_effects
from study.simulation.runner import MAX_PARTICIPANTS, simulate_participants


class Command(StudyCommand):
    help = "Run simulated participants through a study. They use no quota, and are exported separately."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", help="study slug")
        parser.add_argument(
            "--participants",
            type=make_integer_parser(0, MAX_PARTICIPANTS),
            required=True,
            metavar="N",
            help="number of participants",
        )
        parser.add_argument(
            "--replace", action="store_true", help="first delete the existing simulated participants"
        )
        parser.add_argument(
            "--effect",
            action="append",
            metavar="ARM=SIZE",
            help=f"plant an effect: {EFFECT_DESCRIPTION}. ARM is a condition id, an interface name, "
            "a representation or a block id (repeatable)",
        )
        add_behaviour_options(parser)
        add_json_option(parser)

    def handle(
        self, *args: Any, slug: str, participants: int, seed: int, replace: bool, **options: Any
    ) -> None:
        behaviour = parse_behaviour_options(options)
        effects = parse_effects(options["effect"] or ())
        prepare_database()
        study = find_study(slug)
        with show_progress("Simulating") as progress:
            statuses = simulate_participants(
                study,
                participants,
                behaviour,
                seed=seed,
                replace=replace,
                effects=effects,
                report_progress=progress,
            )
        record_audit_entry(study, None, f"simulated {participants:,} participants")
        if options["json"]:
            summary = {
                "participants": participants,
                "sessions": statuses,
                "behaviour": behaviour.model_dump(),
            }
            if effects:
                summary["effects"] = effects
            self.print_json(summary)
            return
        self.stdout.write(
            f"{format_count(participants, 'simulated participant')} began "
            f"{format_count(statuses.total(), 'session')} and completed {statuses['completed']:,}.\n"
            f"To export them: clusterstudy export {slug} DIRECTORY --simulated"
        )
