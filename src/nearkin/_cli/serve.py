"""``nearkin serve``. Every command loads its options, so the rest is imported late."""

from types import SimpleNamespace
from typing import TYPE_CHECKING

import click

from nearkin._cli.options import together

if TYPE_CHECKING:
    from nearkin._cli.session import Session

serve_options = together(
    click.option(
        "--port",
        type=click.IntRange(0, 65535),
        default=0,
        metavar="N",
        help="The port to listen on, at 127.0.0.1.  [default: any free one]",
    ),
    click.option("--no-browser", is_flag=True, help="Only print the page's address."),
)


def run(args: SimpleNamespace, session: "Session") -> None:
    """Serve the labelling page until Ctrl-C."""
    from nearkin._cli import inputs
    from nearkin._server import Server

    classes = inputs.take_classes(args)
    with Server(args.port) as server:
        job = inputs.learning_job(args, session)
        with job.workbench(classes=classes) as bench:
            if (args.accuracy, args.find, args.recall) != (
                None,
            ) * 3 or not bench.has_chosen_goal:
                bench.set_goal(args.accuracy, find=args.find, recall=args.recall)
            session.note(f"Saving labels in {bench.path}.", [])
            session.say(f"Open {server.address}")
            session.say("Ctrl-C stops the page; the same command resumes.")
            session.finish({"address": server.address, "labels": bench.path})
            server.run(bench, open_browser=not args.no_browser)
