import pytest

from tests.support import VERSIONS


@pytest.fixture
def deploy(start, monkeypatch):
    """A sandbox with a working model `sonnet`, and the test user's token in its variable."""

    def deploy(version=VERSIONS[-1], **options):
        coder = start(version, **options)
        coder.add_provider(api_keys=["a-good-key"])
        coder.add_model("sonnet")
        monkeypatch.setenv("CODER_TEST_TOKEN", coder.tokens["tester"])
        return coder

    return deploy
