"""``nearkin audit``."""

import secrets
from types import SimpleNamespace

import click
from click.core import ParameterSource

from nearkin._cli import inputs, outputs
from nearkin._cli.next_steps import command_line
from nearkin._cli.session import Session
from nearkin._core.wording import count, quoted
from nearkin._labelling.lists import audit_sample


def run(args: SimpleNamespace, session: Session) -> None:
    """Write a random sample of the unlabelled rows, to be answered."""
    outputs.check_paths(args)
    source = click.get_current_context().get_parameter_source("seed")
    # The same command must not hand out a sample that someone has seen already.
    seed = args.seed if source is ParameterSource.COMMANDLINE else secrets.randbits(32)
    with inputs.on_cluster(args, session, uses_audit=True) as large:
        job = inputs.learning_job(args, session, large)
        results = job.results if large is None else inputs.audit_pool(job, large, args)
    sample = audit_sample(results.learning, args.count, seed)
    outputs.write(sample, args, session)
    numbers, paths = sample.results["row"].to_list(), outputs.announce(args, session)
    session.say(
        f"Drew {count(len(numbers), 'unlabelled row')} at random. Type the class of "
        f"every one into column {quoted(job.target)}, the hard ones too. Then:"
    )
    following = command_line("label", args, audit=args.output, output="labelled")
    session.say(f"  {following}")
    session.finish({"rows": numbers, **paths})
