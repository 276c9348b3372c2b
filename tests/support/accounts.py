"""Signing in as a Label Studio account, for tests that are about something else."""

from landloop.web.sessions import Account, Sessions


def sign_in(client, workspace, account, address=None):
    """`client` is Flask's test client, or a Playwright context with the server's `address`.

    `account` is the id of someone whom the ledger knows, or an `Account`. Returns the client.
    """
    if isinstance(account, int):
        account = Account(account, workspace.ledger.people()[account])
    sessions = Sessions(workspace)
    if address is None:
        client.set_cookie(sessions.cookie, sessions.start(account))
    else:
        origin = "/".join(address.split("/")[:3])
        client.add_cookies([{"name": sessions.cookie, "value": sessions.start(account), "url": origin}])
    return client
