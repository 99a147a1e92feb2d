"""``nearkin audit``."""

from types import SimpleNamespace

from nearkin._cli import inputs, outputs
from nearkin._cli.next_steps import command_line
from nearkin._cli.session import Session
from nearkin._core.wording import count, quoted


def run(args: SimpleNamespace, session: Session) -> None:
    """Write a random sample of the unlabelled rows, to be answered."""
    outputs.check_paths(args)
    job = inputs.learning_job(args, session)
    sample = job.draw_audit(args.count)
    outputs.write(sample, args, session)
    numbers, paths = sample.results["row"].to_list(), outputs.announce(args, session)
    session.say(
        f"Drew {count(len(numbers), 'unlabelled row')} at random. Type the class of "
        f"every one into column {quoted(job.target)}, the hard ones too. Then:"
    )
    following = command_line("label", args, audit=args.output, output="labelled")
    session.say(f"  {following}")
    session.finish({"rows": numbers, **paths})
