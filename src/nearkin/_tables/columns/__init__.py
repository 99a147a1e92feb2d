"""One class for each kind of column; `nearkin._tables.kinds` lists them."""
