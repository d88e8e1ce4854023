from contextlib import closing

import pytest

from tests.dashboard.pages import Visitor


@pytest.fixture(scope="session")
def owner(admin, runtime):
    """Signed in with the admin key."""
    with closing(Visitor(admin, runtime.admin_key)) as visitor:
        yield visitor


@pytest.fixture
def visit(admin, stack):
    return lambda key=None: stack.enter_context(closing(Visitor(admin, key)))
