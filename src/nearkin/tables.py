"""Read the tables that people really have, and turn them into numbers."""

from nearkin._tables.encoded import Encoded
from nearkin._tables.encoder import TableEncoder
from nearkin._tables.read import read_table
from nearkin._tables.table import Table

__all__ = ["Encoded", "Table", "TableEncoder", "read_table"]
