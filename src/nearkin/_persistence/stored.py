"""What a model file records about one class, and how its instances are rebuilt."""

import dataclasses
import inspect
from pkgutil import resolve_name
from typing import Any

from nearkin._geometry.metric import Metric, named_as
from nearkin._persistence.migrations import Fields, Migration


@dataclasses.dataclass(frozen=True)
class StoredClass:
    """One row of the table of classes that a model file may hold.

    Parameters
    ----------
    tag : str
        What files call the class. It never changes, and is never used again.
    home : str
        Where to import it from today, as ``"module:Name"``.
    fields : str
        The attributes that a file must have, separated by spaces. Any parameter of an
        estimator that is not among them takes its default if a file lacks it.
    optional : str
        The attributes that only some fits have.
    migrations : tuple of callable
        The steps from state version 1 to today's, oldest first.
    """

    tag: str
    home: str
    fields: str = ""
    _: dataclasses.KW_ONLY
    optional: str = "feature_names_in_"
    migrations: tuple[Migration, ...] = ()

    @property
    def cls(self) -> type:
        """The class, imported on first use."""
        return resolve_name(self.home)

    @property
    def version(self) -> int:
        """The state version that is written today."""
        return 1 + len(self.migrations)

    def name_at(self, version: int) -> str:
        """Return what files call the class at a state version.

        The version is part of the name, so that an older nearkin, 0.1.0 included, does
        not know the name and asks for an upgrade instead of misreading the fields.
        """
        return self.tag if version == 1 else f"{self.tag}@{version}"

    def missing(self, fields: Fields) -> list[str]:
        """Return the required fields that are not among `fields`."""
        return [name for name in self.fields.split() if name not in fields]

    def rebuild(self, fields: Fields, version: int) -> Any:
        """Return an instance with a file's `fields`, running none of its own code."""
        try:
            for migrate in self.migrations[version - 1 :]:
                fields = migrate(fields)
        except KeyError as error:
            raise ValueError(f"its {self.tag} lacks {error.args[0]}") from error
        if missing := self.missing(fields):
            raise ValueError(f"its {self.tag} lacks {', '.join(missing)}")
        cls = self.cls
        if dataclasses.is_dataclass(cls):
            foreign = fields.keys() - self.fields.split()
        else:
            # An estimator keeps attributes that its user or scikit-learn put on it.
            foreign = {name for name in fields if name.startswith("__")}
            parameters = inspect.signature(cls).parameters.values()
            fields = {p.name: p.default for p in parameters} | fields
        if foreign:
            raise ValueError(f"{self.tag} has no field {min(foreign)}")
        instance: Any = object.__new__(cls)
        for name, value in fields.items():
            object.__setattr__(instance, name, value)
        # A metric does not store the names that its estimator does.
        if isinstance(metric := fields.get("metric_"), Metric):
            instance.metric_ = named_as(metric, instance)
        return instance
