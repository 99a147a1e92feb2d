"""Tell a mistake in what the user gave from a fault in the program."""


class InputError(ValueError):
    """A file, a label or a setting cannot be used, and the user can put it right.

    Front ends show the message alone. Any other exception keeps its traceback.
    """
