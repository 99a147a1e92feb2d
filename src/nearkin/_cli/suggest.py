"""``nearkin suggest``."""

from types import SimpleNamespace

from nearkin._cli import inputs, outputs
from nearkin._cli.listing import list_rows
from nearkin._cli.next_steps import command_line
from nearkin._cli.session import Session
from nearkin._core.wording import count, quoted


def run(args: SimpleNamespace, session: Session) -> None:
    """List the unlabelled rows whose labels would help most."""
    outputs.check_paths(args)
    with inputs.on_cluster(args, session) as large:
        job = inputs.learning_job(args, session, large)
    chosen = job.suggest(args.count)
    list_rows(chosen, None, job.encoder.kinds_, args, session)
    numbers, paths = chosen.results["row"].to_list(), outputs.announce(args, session)
    rows = count(len(numbers), "row")
    if args.output and job.target is not None and args.output != args.table:
        target = job.results.dataset.labelled
        what = f"the classes of these {rows} into its column {quoted(job.target)}"
        if target.noun == "tag":
            what = f"each row's {target.instruction}"
        session.say(
            f"Type {what}. Then ask for more, or put 'label' in place of 'suggest':"
        )
        following = command_line("suggest", args, labels=args.output, output="next")
        session.say(f"  {following}")
    else:
        session.say(f"Label these {rows} in {args.table.name}.")
    session.finish({"rows": numbers, **paths})
