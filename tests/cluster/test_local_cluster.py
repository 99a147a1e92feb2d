"""The cluster that "local" starts."""

import pytest

from nearkin._cluster import connection
from nearkin._core.tasks import no_progress

distributed = pytest.importorskip("distributed")


@pytest.mark.slow
def test_a_client_without_the_key_cannot_join(monkeypatch):
    monkeypatch.setattr(connection, "cpu_count", lambda: 1)
    with connection.connect("local", no_progress) as cluster:
        assert cluster.client.submit(abs, -1).result() == 1
        addresses = [cluster.client.scheduler.address, *cluster.client.nthreads()]
        assert {address.partition(":")[0] for address in addresses} == {"tls"}
        with pytest.raises(OSError, match=r"closed|Timed out"):
            distributed.Client(addresses[0].replace("tls", "tcp"), timeout=1)
