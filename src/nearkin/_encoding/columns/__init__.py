"""One class for each kind of column; `nearkin._encoding.kinds` lists them."""
