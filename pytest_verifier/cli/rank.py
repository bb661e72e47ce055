"""`pytest-verifier rank`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pytest_verifier.cli.options import (
    INPUTS,
    dry_run_option,
    files_in,
    input_options,
    inputs,
    open_verifier,
    record_options,
    setting_options,
    settings_layer,
)
from pytest_verifier.cli.output import print_estimate, print_result, save_record, waiting
from pytest_verifier.errors import InputError

if TYPE_CHECKING:
    from pytest_verifier.engine.verifier import Verifier

FOR_BRANCHES = ("base", "evidence", "require_pass")


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--branches", metavar="GLOB", multiple=True, help="Rank these; may be repeated.")
@click.option("--base", metavar="BRANCH", help="What the branches would be merged into.")
@click.option(
    "--evidence",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Holds a folder of JUnit results, logs and transcripts for each branch.",
)
@click.option("--require-pass", is_flag=True, help="Exit with 1 if no branch is good enough.")
@input_options()
@click.option("--strategy", type=click.Choice(["ppt", "round-robin"]), help="[default: ppt]")
@click.option("--pivots", type=click.IntRange(min=1), help="Leaders to play. [default: 2]")
@click.option("--seed", type=int, help="Decides who meets whom first. [default: 0]")
@setting_options()
@dry_run_option
@click.option(
    "--format", "output_format", type=click.Choice(["text", "json", "markdown"]), default="text"
)
@record_options
def command(paths: tuple[Path, ...], **options: Any) -> None:
    """Rank candidates for one task: files, the files of a folder, or branches.

    Two files make a comparison. For branches, settings and rubric come from the base, and no
    candidate's code is run.

    \b
      pytest-verifier rank runs/
      pytest-verifier rank --base main --branches 'agent/*' --task 'Fix the parser'
    """
    if bool(paths) == bool(options["branches"]):
        raise InputError("Give either files to rank, or --branches GLOB with --base BRANCH.")
    if paths and any(options[name] for name in FOR_BRANCHES):
        raise InputError("--base, --evidence and --require-pass go with --branches, not files.")
    given = inputs(options)
    given |= {key: options[key] for key in ("strategy", "pivots", "seed") if options[key]}
    if paths:
        with open_verifier(options) as verifier:
            _rank_files(verifier, _files(paths), given, options)
    else:
        click.get_current_context().exit(_rank_branches(given, options))


def _files(paths: Sequence[Path]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in paths:
        found = files_in(path)
        # Within a single folder, the path to it tells nothing apart.
        files |= {click.format_filename(each, shorten=len(paths) == 1): each for each in found}
    return files


def _rank_files(
    verifier: Verifier, files: dict[str, Path], given: dict[str, Any], options: dict[str, Any]
) -> None:
    from pytest_verifier.reports.ranking.comment import files_comment
    from pytest_verifier.reports.record import RunRecord, TestRecord
    from pytest_verifier.reports.terminal import ranking_text

    if options["dry_run"]:
        return print_estimate(verifier.estimate_rank(files, **given), options)
    with waiting():
        ranking = verifier.rank(files, **given)
    test = TestRecord(id="rank", outcome="passed", rankings=(ranking,), usage=ranking.usage)
    commit = verifier.project.checkout[1]
    save_record(RunRecord(commit=commit, exit_status=0, tests=(test,)), options)
    return _print(ranking, ranking_text, files_comment, options)


def _rank_branches(given: dict[str, Any], options: dict[str, Any]) -> int:
    from pytest_verifier.engine.branches.candidates import gather
    from pytest_verifier.engine.branches.ranking import estimate_branches, rank_branches
    from pytest_verifier.engine.branches.terms import verifier_at
    from pytest_verifier.evidence.git import Repository
    from pytest_verifier.reports.ranking.comment import ranking_comment
    from pytest_verifier.reports.ranking.terminal import branches_text
    from pytest_verifier.reports.record import RunRecord

    if not options["base"]:
        raise InputError("Name the branch to merge into, as in --base main.")
    repository = Repository(Path.cwd())
    base = repository.base(options["base"])
    branches = repository.branches(" ".join(options["branches"]).replace(",", " ").split())
    with verifier_at(repository, base, settings_layer(options)) as verifier:
        for name in INPUTS:
            path = options[f"{name}_file"]
            if path and (text := verifier.project.read(path.absolute())) is not None:
                given[name] = text  # The base's version, where the checkout may hold a candidate's.
        field = gather(repository, base, branches, options["evidence"])
        if options["dry_run"]:
            print_estimate(estimate_branches(verifier, field, **given), options)
            return 0
        with waiting():
            result = rank_branches(verifier, field, **given)
    record = RunRecord.of_branches(result, options["require_pass"])
    save_record(record, options)
    _print(result, branches_text, ranking_comment, options)
    return record.exit_status or 0


def _print(
    result: object,
    as_text: Callable[..., str],
    as_markdown: Callable[[Any], str],
    options: dict[str, Any],
) -> None:
    if options["output_format"] == "markdown":
        click.echo(as_markdown(result), nl=False)
    else:
        print_result(result, as_text, options)
