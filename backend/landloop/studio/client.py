"""Label Studio's API. The token goes to the one configured address and nowhere else."""

import ipaddress
import json
import re
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, TypeAlias

import httpx
from pydantic_core import to_json

from landloop.errors import StudioError

Json: TypeAlias = dict[str, Any]

LISTED = "id,data,updated_at,total_annotations,cancelled_annotations"
SETTINGS = "id,title,label_config,created_at,sampling,model_version,expert_instruction"
PAGE = 900
"""With a thousand uploaded tasks on a page, Label Studio builds a query that is too deep for SQLite."""
ACCESS_SECONDS = 240
"""An access token lasts five minutes."""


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


def answers(url: str) -> bool:
    try:
        return httpx.get(f"{url}/health", trust_env=False, verify=False).is_success
    except httpx.HTTPError:
        return False


def updated_after(moment: float) -> Json:
    text = datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return {"filter": "filter:tasks:updated_at", "operator": "greater", "type": "Datetime", "value": text}


def ids_between(low: int, high: int) -> Json:
    return {
        "filter": "filter:tasks:id",
        "operator": "in",
        "type": "Number",
        "value": {"min": low, "max": high},
    }


class Studio:
    def __init__(self, url: str, token: str) -> None:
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
        self._access, self._access_until = "", 0.0
        self._refreshing = threading.Lock()
        try:
            self._host = httpx.URL(self.url).host
        except httpx.InvalidURL as error:
            raise StudioError(f"LABEL_STUDIO_URL is not an address ({error}).") from None
        self._http = self.connect(300)

    def connect(self, seconds: float) -> httpx.Client:
        """A new client, without the token, that waits this long for an answer."""
        return httpx.Client(
            base_url=self.url,
            timeout=httpx.Timeout(seconds, connect=5),
            verify=self.url.startswith("https"),  # Loading the certificates is slow.
            trust_env=not is_loopback(self._host),
            # With no idle connections, none can be closed under a request that is not safe to repeat.
            limits=httpx.Limits(max_keepalive_connections=0),
        )

    def _authorization(self) -> str:
        """A legacy token goes as it is. A personal one, a JWT, is exchanged for a short-lived one."""
        if self._token.count(".") != 2:
            return f"Token {self._token}"
        with self._refreshing:
            if time.time() > self._access_until:
                reply = self._http.post("/api/token/refresh", json={"refresh": self._token})
                if reply.status_code in (400, 401, 403):
                    raise StudioError("Label Studio refused the personal access token; make a new one.", 401)
                self._access = self._checked(reply).json()["access"]
                self._access_until = time.time() + ACCESS_SECONDS
            return f"Bearer {self._access}"

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        """A reply whose body has not been read. Redirects are not followed."""
        try:
            headers = options.pop("headers", {}) | {"Authorization": self._authorization()}
            with self._http.stream(method, path, headers=headers, **options) as reply:
                yield self._checked(reply)
        except httpx.HTTPError as error:
            raise StudioError(f"Label Studio at {self.url} can't be reached ({error}).") from error

    def _checked(self, reply: httpx.Response) -> httpx.Response:
        if not reply.is_error:
            return reply
        reply.read()
        if reply.status_code == 401:
            self._access_until = 0
            advice = "legacy tokens are off there, so use a personal access token"
            cause = advice if "legacy" in reply.text else "check LABEL_STUDIO_API_KEY"
            raise StudioError(f"Label Studio refused the token; {cause}.", 401)
        detail = reply.reason_phrase
        if "json" in reply.headers.get("content-type", "") and isinstance(body := reply.json(), dict):
            detail = str(body.get("validation_errors") or body.get("detail") or detail)[:400]
        request = f"{reply.request.method} {reply.request.url.path}"
        raise StudioError(
            f"Label Studio answered {request} with {reply.status_code}: {detail}", reply.status_code
        )

    def _exchange(self, method: str, path: str, **options: Any) -> tuple[Any, httpx.Headers]:
        with self.stream(method, path, **options) as reply:
            try:
                return json.loads(reply.read() or "null"), reply.headers
            except ValueError:
                raise StudioError(
                    f"{self.url} does not answer like Label Studio.", reply.status_code
                ) from None

    def call(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        files: Any = None,
        timeout: Any = httpx.USE_CLIENT_DEFAULT,
        **params: Any,
    ) -> Any:
        return self._exchange(method, path, json=body, files=files, params=params, timeout=timeout)[0]

    def post_all(self, path: str, items: Iterable[Json]) -> Any:
        """A long list, encoded an item at a time: one call would keep every other thread waiting."""
        body = b"[%b]" % b",".join(map(to_json, items))
        return self._exchange("POST", path, content=body, headers={"Content-Type": "application/json"})[0]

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
        self.call("GET", "/api/current-user/whoami")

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
            last = page.tasks[-1]["id"]
            after = [{"filter": "filter:tasks:id", "operator": "greater", "type": "Number", "value": last}]

    def whole_tasks(self, project: int, ids: Sequence[int]) -> list[Json]:
        """Those that still exist, with their annotations and predictions."""
        query = {"selectedItems": {"all": False, "included": list(ids)}, "ordering": ["tasks:id"]}
        return self._tasks(project, query, len(ids), fields="all").tasks if ids else []

    def _tasks(self, project: int, query: Json, size: int, **params: Any) -> Page:
        params |= {"project": project, "page_size": size, "resolve_uri": False, "query": json.dumps(query)}
        start = time.monotonic()
        body, headers = self._exchange("GET", "/api/tasks/", params=params)
        served_at = parsedate_to_datetime(headers["date"]).timestamp() if "date" in headers else time.time()
        asked_at = served_at - (time.monotonic() - start)
        return Page(body["tasks"], body["total"], body["total_annotations"], asked_at)
