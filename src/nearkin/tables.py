"""Read the tables that people really have, and turn them into numbers."""

from nearkin._encoding.encoded import Encoded
from nearkin._encoding.encoder import TableEncoder
from nearkin._io.read import read_table
from nearkin._io.table import Table

__all__ = ["Encoded", "Table", "TableEncoder", "read_table"]
