"""``nearkin suggest``."""

from types import SimpleNamespace

from nearkin._cli import inputs, outputs
from nearkin._cli.listing import list_rows
from nearkin._cli.session import Session
from nearkin._core.wording import count


def run(args: SimpleNamespace, session: Session) -> None:
    """List the unlabelled rows whose labels would help most."""
    outputs.check_paths(args)
    chosen = inputs.learning_job(args, session).suggest(args.count)
    list_rows(chosen, None, args, session)
    numbers = chosen.results["row"].to_list()
    session.say(f"Label these {count(len(numbers), 'row')} in {args.table.name}.")
    session.finish({"rows": numbers, **outputs.announce(args, session)})
