"""The commands with ``--scheduler``: Parquet of any size, on Dask workers.

The workers read the table and write the results themselves. Only the sample to fit
on, the model and the summaries pass through this process.
"""

from types import SimpleNamespace

from nearkin._cli import neighbors, outputs
from nearkin._cli.cluster.connection import connect
from nearkin._cli.cluster.folder import check_folder
from nearkin._cli.session import Session
from nearkin._core.errors import InputError

_NOT_FOR_PARQUET = (
    *("sheet", "encoding", "separator"),
    *("header_row", "data_rows", "pad_rows"),
)


def _given(value: object) -> bool:
    return value is not None and value is not False


def _check(name: str, args: SimpleNamespace) -> None:
    """Raise for the mistakes that need no cluster to find."""
    if not args.scheduler.strip():
        raise InputError("--scheduler needs an address, or 'local'.")
    if name == "neighbors":
        neighbors.check_options(args)
        if not (args.rows or args.query):
            raise InputError(
                "With --scheduler, say whose neighbours to find: give --row or --query."
            )
    if not getattr(args, "query", None):
        unused = [o for o in _NOT_FOR_PARQUET if _given(getattr(args, o))]
        if unused or args.format not in (None, "parquet"):
            flag = unused[0] if unused else "format"
            raise InputError(f"--scheduler reads Parquet, so `{flag}` does not apply.")
    outputs.check_paths(args, table_output=name != "fit")
    if name in ("label", "predict"):
        check_folder(args.output, args.table)
    elif name == "fit" and args.output.suffix.lower() in (".csv", ".parquet"):
        raise InputError(
            f"fit writes a model, but {args.output.name} is named like a table. Name "
            "it model.nearkin, or use 'nearkin label' to write a table."
        )


def run(name: str, args: SimpleNamespace, session: Session) -> None:
    """Run the command `name` on the cluster that ``--scheduler`` names."""
    _check(name, args)
    with connect(args.scheduler, session) as cluster:
        # These need Dask, which `connect` has found.
        from nearkin._cli.cluster import commands
        from nearkin._cli.cluster.large_table import LargeTable

        commands.run(name, LargeTable(args, cluster), args)
