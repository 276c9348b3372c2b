import pytest
from hypothesis import given
from hypothesis import strategies as st

from landloop.studio.accounts import StudioSession

signing = pytest.importorskip("django.core.signing", reason="Label Studio is not installed")
values = st.recursive(st.none() | st.integers() | st.text(max_size=5), st.lists, max_leaves=3)


def cookie(session, compress=True):
    return signing.TimestampSigner(key="key", fallback_keys=[]).sign_object(session, compress=compress)


def test_a_login_is_known_whatever_else_its_session_holds():
    first = {"uid": "a", "_auth_user_id": "7", "last_login": 1.5}
    plain, packed = (StudioSession.read(cookie(first | {"more": "x" * size})) for size in (0, 500))
    assert packed.cookie.startswith(".") and (plain.user, plain.login) == (7, packed.login)
    assert StudioSession.read(cookie(first | {"last_login": 2.5})).login != plain.login
    assert plain.lasting and not StudioSession.read(cookie(first | {"keep_me_logged_in": False})).lasting
    assert StudioSession.read(cookie({"uid": "a"})).user == 0


@given(
    st.text()
    | values.map(cookie)
    | st.dictionaries(st.sampled_from(["_auth_user_id", "x"]), values).map(cookie)
)
def test_another_programs_cookie_is_no_session(text):
    assert StudioSession.read(text) is None


def test_a_cookie_is_not_unpacked_beyond_a_sessions_size():
    assert StudioSession.read(cookie({"uid": "a", "more": "x" * 10**6})) is None
