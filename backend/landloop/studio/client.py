"""Label Studio's API. The token goes to the one configured address and nowhere else."""

import ipaddress
import json
import re
import secrets
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache, partial
from ssl import SSLContext
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import urlsplit

import httpx

from landloop.errors import ServerError, StudioError
from landloop.studio.identity import PROOF_ROUTE, proof
from landloop.studio.retrying import retried, retry_after

Json: TypeAlias = dict[str, Any]

LISTED = "id,data,updated_at,total_annotations,cancelled_annotations"
UNREAD = "drafts,file_upload,storage_filename,annotators"
"""The fields of a whole task that cost Label Studio queries of their own, and that we never read."""
SETTINGS = "id,title,label_config,created_at,sampling,model_version,expert_instruction"
PAGE = 900
"""With a thousand uploaded tasks on a page, Label Studio builds a query that is too deep for SQLite."""
ACCESS_SECONDS = 240
"""An access token lasts five minutes."""
PROOF_SECONDS = 1.0
"""How long we rely on a proof that the server is ours."""
REQUEST_BYTES = 32 * 2**20
RAISE_THE_LIMIT = (
    "raise the limit on a request's size in the proxy in front of Label Studio (client_max_body_size in "
    "nginx), or its own DATA_UPLOAD_MAX_MEMORY_SIZE"
)
LOGIN = "/user/login/"


class Page(NamedTuple):
    tasks: list[Json]
    total: int
    annotations: int
    asked_at: float
    """By Label Studio's clock, to the second. A change made after it may be missing from the page."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@cache
def certificates() -> SSLContext:
    """The usual authorities, or those in SSL_CERT_FILE. Loading them is slow."""
    return httpx.create_ssl_context()


def answers(url: str) -> bool:
    try:
        return httpx.get(f"{url}/health", trust_env=False, verify=False).is_success
    except httpx.HTTPError:
        return False


def updated_after(moment: float) -> Json:
    text = datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return {"filter": "filter:tasks:updated_at", "operator": "greater", "type": "Datetime", "value": text}


def ids_above(task: int) -> Json:
    return {"filter": "filter:tasks:id", "operator": "greater", "type": "Number", "value": task}


def ids_between(low: int, high: int) -> Json:
    return {
        "filter": "filter:tasks:id",
        "operator": "in",
        "type": "Number",
        "value": {"min": low, "max": high},
    }


def _safe_to_repeat(method: str, error: ServerError) -> bool:
    """A POST may have been carried out, unless it was turned away. A DELETE rests on a fresh read."""
    return error.status == 429 if method == "POST" else method != "DELETE"


class Studio:
    def __init__(self, url: str, token: str, secret: str = "") -> None:
        """`secret` is what the workspace shares with a Label Studio of its own."""
        self.url = url.rstrip("/")
        if not re.match(r"https?://[^/\s]+", self.url):
            raise StudioError("LABEL_STUDIO_URL must start with http:// or https://.")
        if "@" in self.url:  # It would be shown in messages, and sent in place of the token.
            raise StudioError(
                "LABEL_STUDIO_URL can't hold a login; the token in LABEL_STUDIO_API_KEY is enough."
            )
        if not re.fullmatch(r"[\w.=+/-]+", token, re.ASCII):
            raise StudioError("LABEL_STUDIO_API_KEY is not a token; copy it from Account & Settings.")
        self._token = token
        self._secret, self._proven_until = secret, 0.0
        self.request_bytes = REQUEST_BYTES
        """The size of a batch, which `send_in_batches` lowers to what a proxy accepts."""
        self._access, self._access_until = "", 0.0
        self._refreshing = threading.Lock()
        try:
            self._host = httpx.URL(self.url).host
        except httpx.InvalidURL as error:
            raise StudioError(f"LABEL_STUDIO_URL is not an address ({error}).") from None
        self._http = self.connect(300)

    @property
    def is_own(self) -> bool:
        return bool(self._secret)

    def connect(self, seconds: float) -> httpx.Client:
        """A new client, without the token, that waits this long for an answer."""
        return httpx.Client(
            base_url=self.url,
            timeout=httpx.Timeout(seconds, connect=5),
            verify=self.url.startswith("https") and certificates(),
            trust_env=not (self.is_own or is_loopback(self._host)),
            # With no idle connections, none can be closed under a request that is not safe to repeat.
            limits=httpx.Limits(max_keepalive_connections=0),
            event_hooks={"request": [self._demand_proof] if self.is_own else []},
        )

    def _demand_proof(self, request: httpx.Request) -> None:
        """Before any other request leaves for our own Label Studio's port."""
        if request.url.path.startswith(PROOF_ROUTE) or time.monotonic() < self._proven_until:
            return
        challenge, asked_at = secrets.token_hex(16), time.monotonic()
        reply = self._http.get(
            PROOF_ROUTE + challenge, timeout=httpx.Timeout(**request.extensions["timeout"])
        )
        if reply.text != proof(self._secret, challenge):
            raise StudioError(
                f"Another program answers at {self.url}, in place of this workspace's Label Studio; "
                "run `landloop up` again, on a free port."
            )
        self._proven_until = asked_at + PROOF_SECONDS

    def _authorization(self, refused: str = "") -> str:
        """A legacy token goes as it is. A personal one, a JWT, is exchanged for a short-lived one."""
        if self._token.count(".") != 2:
            return f"Token {self._token}"
        with self._refreshing:
            if time.time() > self._access_until or refused == self._access:
                reply = self._http.post("/api/token/refresh", json={"refresh": self._token})
                if reply.status_code in (400, 401, 403):
                    raise StudioError(
                        "Label Studio refused the personal access token, which may have expired or been "
                        "revoked; make a new one.",
                        401,
                    )
                self._access = f"Bearer {self._parsed(self._checked(reply))['access']}"
                self._access_until = time.time() + ACCESS_SECONDS
            return self._access

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPError as error:
            self._proven_until = 0
            advice = "; name its authority's certificate in SSL_CERT_FILE" * ("CERTIFICATE" in str(error))
            raise StudioError(
                f"Label Studio at {self.url} can't be reached ({error}){advice}.", 0, retry_after(error)
            ) from error

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        """One try, and a reply whose body has not been read. Redirects are not followed."""
        with self._reaching():
            request = self._http.build_request(method, path, **options)
            request.headers["Authorization"] = sent = self._authorization()
            reply = self._http.send(request, stream=True)
            try:
                # An access token may end before its time by our clock. Nothing was done with the request.
                if reply.status_code == 401 and (renewed := self._authorization(refused=sent)) != sent:
                    reply.close()
                    request.headers["Authorization"] = renewed
                    reply = self._http.send(request, stream=True)
                yield self._checked(reply)
            finally:
                reply.close()

    def _checked(self, reply: httpx.Response) -> httpx.Response:
        if not reply.is_error:
            return reply
        reply.read()
        status = reply.status_code
        if status == 401:
            advice = "legacy tokens are off there, so use a personal access token"
            cause = advice if "legacy" in reply.text else "check LABEL_STUDIO_API_KEY"
            raise StudioError(f"Label Studio refused the token; {cause}.", 401)
        detail = reply.reason_phrase
        with suppress(ValueError, AttributeError):  # A proxy's own page is not Label Studio's JSON.
            body = reply.json()
            detail = str(body.get("validation_errors") or body.get("detail") or detail)[:400]
        request = f"{reply.request.method} {reply.request.url.path}"
        if status == 413 or "Maximum total size of all files" in detail:
            raise StudioError(f"{request} was refused as too large; {RAISE_THE_LIMIT}.", 413)
        raise StudioError(
            f"Label Studio answered {request} with {status}: {detail}", status, retry_after(reply)
        )

    def refuse_redirect(self, reply: httpx.Response) -> None:
        """The API never redirects. Following would take the token to an address that nobody gave us."""
        if reply.is_redirect:
            target = reply.headers.get("location", "").partition("?")[0]
            route = reply.request.url.path.removeprefix(httpx.URL(self.url).path.rstrip("/"))
            raise StudioError(
                f"{self.url} redirects to {target.removesuffix(route) or 'nowhere'}; "
                "set LABEL_STUDIO_URL to Label Studio's own address."
            )

    def _parsed(self, reply: httpx.Response) -> Any:
        self.refuse_redirect(reply)
        try:
            return json.loads(reply.read() or "null")
        except ValueError:
            raise StudioError(f"{self.url} does not answer like Label Studio.", reply.status_code) from None

    def _exchange(
        self, method: str, path: str, repeatable: bool = False, **options: Any
    ) -> tuple[Any, httpx.Headers]:
        def attempt() -> tuple[Any, httpx.Headers]:
            with self.stream(method, path, **options) as reply:
                return self._parsed(reply), reply.headers

        return retried(self.url, attempt, partial(_safe_to_repeat, "GET" if repeatable else method))

    def call(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        files: Any = None,
        timeout: Any = httpx.USE_CLIENT_DEFAULT,
        repeatable: bool = False,
        **params: Any,
    ) -> Any:
        """Tried again after a passing failure, if that is safe. `repeatable` says so of a POST."""
        options = {"json": body, "files": files, "params": params, "timeout": timeout}
        return self._exchange(method, path, repeatable, **options)[0]

    def post_all(self, path: str, items: Iterable[bytes], **params: Any) -> Any:
        """A long list, encoded an item at a time: all at once would keep every other thread waiting."""
        body, headers = b"[%b]" % b",".join(items), {"Content-Type": "application/json"}
        return self._exchange("POST", path, content=body, headers=headers, params=params)[0]

    def find(self, method: str, path: str, body: Any = None, **params: Any) -> Any:
        """Like `call`, but None for what does not exist."""
        try:
            return self.call(method, path, body, **params)
        except StudioError as error:
            if error.status == 404:
                return None
            raise

    def check_token(self) -> None:
        """Raises if the address or the token is wrong."""
        if self.url.startswith("http:") and not self.is_own:  # The token must not go in clear by mistake.
            with self._reaching():
                reply = self._http.get("/health")
            if reply.headers.get("location", "").startswith(f"https://{self._host}"):
                self.refuse_redirect(reply)
        if not isinstance(self.call("GET", "/api/current-user/whoami"), dict):
            raise StudioError(f"{self.url} does not answer like Label Studio.")

    def public_path(self) -> str:
        """The sub-path under which browsers find Label Studio, which `url` lacks if it goes round a proxy."""

        def login_page() -> str:
            with self._reaching(), self.connect(60) as visitor:
                reply = visitor.get("/")
            reply = self._checked(reply) if retry_after(reply) is not None else reply
            return urlsplit(str(reply.headers.get("location", ""))).path

        path, found, _ = retried(self.url, login_page).partition(LOGIN)
        return path if found else urlsplit(self.url).path

    def project(self, project: int) -> Json:
        """A project's settings, without the counts, which are slow on a large one."""
        found: Json | None = self.find("GET", f"/api/projects/{project}/", include=SETTINGS)
        if found is None:
            raise StudioError(f"Label Studio at {self.url} has no project {project}.", 404)
        return found

    def page(self, project: int, *filters: Json, size: int = PAGE) -> Page:
        """The first tasks by id, without their annotations, and the totals of all that match."""
        query = {"filters": {"conjunction": "and", "items": filters}, "ordering": ["tasks:id"]}
        return self._tasks(project, query, size, include=LISTED)

    def pages(self, project: int, *filters: Json) -> Iterator[Page]:
        """Paged by id, so that a task that changes or goes meanwhile shifts no other out of sight."""
        after: list[Json] = []
        while True:
            page = self.page(project, *filters, *after)
            yield page
            if len(page.tasks) >= page.total or not page.tasks:
                return
            after = [ids_above(page.tasks[-1]["id"])]

    def newest_task(self, project: int) -> int:
        """Its id; 0 in an empty project."""
        found = self._tasks(project, {"ordering": ["-tasks:id"]}, 1, include=LISTED).tasks
        return int(found[0]["id"]) if found else 0

    def whole_tasks(self, project: int, ids: Sequence[int]) -> list[Json]:
        """Those that still exist, with their annotations and predictions."""
        query = {"selectedItems": {"all": False, "included": list(ids)}, "ordering": ["tasks:id"]}
        # With `review`, it skips the summaries for its table's columns, which are a third of the work.
        options = {"fields": "all", "review": True, "omit": UNREAD}
        return self._tasks(project, query, len(ids), **options).tasks if ids else []

    def _tasks(self, project: int, query: Json, size: int, **params: Any) -> Page:
        params |= {"project": project, "page_size": size, "resolve_uri": False, "query": json.dumps(query)}
        start = time.monotonic()
        body, headers = self._exchange("GET", "/api/tasks/", params=params)
        served_at = parsedate_to_datetime(headers["date"]).timestamp() if "date" in headers else time.time()
        asked_at = served_at - (time.monotonic() - start)
        return Page(body["tasks"], body["total"], body["total_annotations"], asked_at)
