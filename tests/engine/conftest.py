import pytest

from tests.support import RECORD, commit, write_data


@pytest.fixture
def merge(coder, run):
    """Commits a file, if one is given, and applies it with the record."""

    def merge(file, *flags, code=0, key=None):
        if file is not None:
            write_data(file)
            commit()
        return run(
            "apply", "--auto-approve", "--record", RECORD, *flags, code=code, env=key and {"RECONCILER_KEY": key}
        )

    return merge
