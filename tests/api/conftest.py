import pytest

from tests.toy import toy_bundle


@pytest.fixture(scope="package")
def model(tmp_path_factory):
    return toy_bundle(tmp_path_factory.mktemp("toy") / "bundle")
