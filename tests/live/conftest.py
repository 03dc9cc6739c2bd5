import pytest

from tests.lab import Cluster, FluxLab, Lab


@pytest.fixture(scope="session")
def running_lab(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


@pytest.fixture
def lab(running_lab):
    """Kubernetes and Argo CD, started once and emptied after each test."""
    yield running_lab
    running_lab.reset()


@pytest.fixture
def bare(tmp_path_factory):
    """A new API server with no controllers, which the test may kill or freeze."""
    with Cluster(tmp_path_factory.mktemp("bare")) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def running_flux(tmp_path_factory):
    with FluxLab(tmp_path_factory.mktemp("flux")) as lab:
        yield lab


@pytest.fixture
def flux(running_flux):
    """Kubernetes and Flux, emptied after each test. A module cannot use both this and `bare`."""
    yield running_flux
    running_flux.reset()
