"""The errors that metric-learn defines. Here both are also a ``ValueError``."""

from numpy.linalg import LinAlgError

from nearkin._core.errors import InputError

__all__ = ["NonPSDError", "PreprocessorError"]


class PreprocessorError(InputError):
    """The `preprocessor` failed to turn indices into rows; its error is the cause."""

    def __init__(self, original_error: Exception) -> None:
        super().__init__(original_error)

    def __str__(self) -> str:
        return f"The preprocessor could not turn indices into rows: {self.args[0]!r}"


class NonPSDError(InputError, LinAlgError):
    """A matrix that should give squared distances has a negative eigenvalue."""

    def __init__(self, message: str = "The matrix has a negative eigenvalue.") -> None:
        super().__init__(message)
