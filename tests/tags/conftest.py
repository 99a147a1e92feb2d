from tests.cli.conftest import nearkin  # noqa: F401
