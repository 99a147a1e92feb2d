"""A rule for Import Linter, which `make lint` runs."""

from importlinter import Contract, ContractCheck, output


def is_trespass(importer, imported):
    """Return whether `imported` is private to a package that `importer` is outside."""
    parts = imported.split(".")
    return any(
        part.startswith("_") and importer.split(".")[:depth] != parts[:depth]
        for depth, part in enumerate(parts)
    )


class PrivateModules(Contract):
    def check(self, graph, verbose):
        found = sorted(
            f"{importer} -> {imported}"
            for importer in graph.modules
            for imported in graph.find_modules_directly_imported_by(importer)
            if is_trespass(importer, imported)
        )
        return ContractCheck(kept=not found, metadata={"imports": found})

    def render_broken_contract(self, check):
        for line in check.metadata["imports"]:
            output.print_error(line)
