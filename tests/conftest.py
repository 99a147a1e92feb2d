import pytest
from hypothesis import settings

from benchmarks.data import DATA, FILES

settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def embedding_cache(tmp_path_factory):
    """Keep the tests' embeddings out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEARKIN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared_data():
    """The folder of benchmark data; the test is skipped without it."""
    # A benchmark may have downloaded only the few files that it needed.
    needed = (file for file in FILES if not file.startswith("aside/"))
    if not all((DATA / file).exists() for file in needed):
        pytest.skip("the benchmark data is not here; `make data` downloads it")
    return DATA
