"""Creating a project, and attaching the backend to one."""

import base64

from jinja2 import Template

from landfit.records import Scheme
from landloop.errors import ConfigError, StudioError
from landloop.studio.client import Json, Studio
from landloop.studio.config import read_layout
from landloop.workspace import BACKEND_USER

PROJECT_HEADER = "Landloop-Project"
"""Names the project of a webhook that has no payload."""
TITLE = "Landloop"
"""The backend's title. Label Studio's live mode and the queue's order both rest on its never changing."""

_INSTRUCTIONS = Template(
    """<div class="landloop">
{% if page %}
<p>The quickest way to work is <a href="{{ page }}/edit" target="_blank">Landloop's editor</a>, where the fit
follows each drag. There is also a <a href="{{ page }}/sheet" target="_blank">review sheet</a> and a
<a href="{{ page }}" target="_blank">progress page</a>. They use the same account.</p>
{% endif %}
<p>To work here, press <b>Label All Tasks</b>. Each image opens with a fit on it. If a new project's first one
has no points, pick each point's label and click its place.</p>
<ul>
<li><b>Accept</b> a good fit: Ctrl+Enter.</li>
<li><b>Correct</b> it: drag points, then Ctrl+Enter.</li>
<li><b>Reject</b> it: 1, then Ctrl+Enter. It comes back once the models have learned a better fit, or at
the end for you to correct. Drag two or three of its worst points first, and it is back in seconds, refitted
round them.</li>
<li><b>Nothing to annotate:</b> 2, then Ctrl+Enter.</li>
</ul>
<p><b>Zoom</b> with Ctrl and the wheel. The wheel alone then pans, and Shift+1 shows the whole image.
Brightness and contrast are beside the image. Zoom in where points crowd, or a press may take a neighbour. To
reach one that lies under another, click its name in the Regions list first.</p>
{% if vectors %}
<p><b>Lines.</b> Dragging a line moves its whole contour, so those that would be in the way are left out.
Backspace and O act on a whole contour too. To delete one point of it, click the point and then Alt+click it.
To put one back, pick the contour's label, click its name in the Regions list and Shift+click its line.
{% if frames %}
To mark some of its points as hidden, press 4 and drag a frame round them. Delete a frame to take that back.
{% else %}
One point of it can be marked as hidden only in Landloop's editor.
{% endif %}
</p>
{% endif %}
<p><b>A {{ "single " if vectors }}point that is not there:</b> select it and press Backspace.
<b>One that the fit lacks,</b> since the model takes it for absent: if it is there, pick its label and click.
{% if vectors %}
For a point of a line, see above.
{% endif %}
{% if can_hide %}
<b>One that is hidden:</b> place it, select it and press O, which ticks <i>occluded</i>. Its look does not
change then; points that come to you as hidden are drawn large.
{% endif %}
</p>
{% if several %}
<p><b>Boxes.</b> Each object has one. For a missed object, press 3, draw a box round it and submit: the task
returns with a fit in it. To drop an object, delete its box and its points. Inside a box, add a point with
Ctrl+click.</p>
{% endif %}
<p>If Label Studio says that all tasks are completed, rejected ones may still be on their way: wait
20 seconds, and press <b>Label All Tasks</b> again. The progress page says when all is finished.</p>
</div>""".replace("<p>", '<p style="margin-top: 0.7em">'),
    autoescape=True,
    trim_blocks=True,
)


def instructions(config: str, page: str) -> str:
    """What Label Studio shows annotators, for this config. `page` is the project's, if we serve pages."""
    layout = read_layout(config)
    offered = {"vectors": layout.tags.vectors, "frames": layout.has_frames, "several": layout.several}
    return str(_INSTRUCTIONS.render(page=page, can_hide=layout.tags.occluded, **offered))


def create_project(studio: Studio, title: str, config: str) -> Json:
    body = {"title": title[:50].ljust(3, "_"), "label_config": config}
    project: Json = studio.call("POST", "/api/projects/", body)
    return project


def check_config(project: Json, scheme: Scheme) -> None:
    if cause := read_layout(project["label_config"]).mismatch(scheme):
        raise ConfigError(
            f"The labelling config of project {project['id']} does not match the scheme {scheme.name}: "
            f"{cause}; pass the right --scheme, or --replace-config."
        )


def attach(
    studio: Studio, project: Json, backend_url: str, password: str, page: str = "", *, payload: bool = True
) -> None:
    """Make the backend the project's live model, with the queue ordered by its markers.

    For a webhook's `payload`, Label Studio counts the whole project at every submission. Our own server needs
    none, but `label-studio-ml` does.
    """
    backends = studio.call("GET", "/api/ml/", project=project["id"])
    first = min(backends, key=lambda backend: backend["id"], default=None)
    if first and first["title"] != TITLE and first["url"].rstrip("/") != backend_url:
        raise StudioError(
            f"Label Studio asks only a project's first model for predictions, so remove {first['title']!r} "
            f"under Settings > Model of project {project['id']}."
        )
    title = first["title"] if first else TITLE
    login = {"auth_method": "BASIC_AUTH", "basic_auth_user": BACKEND_USER, "basic_auth_pass": password}
    body = {"project": project["id"], "title": title, "url": backend_url, **login}
    try:
        backend = studio.call(
            "PATCH" if first else "POST", f"/api/ml/{first['id']}" if first else "/api/ml/", body
        )
        known_urls = {each["url"] for each in (first, backend) if each}
        _point_webhook(studio, project["id"], known_urls, backend_url, password, payload)
    except StudioError as error:
        raise _explained(studio, error, backend_url) from error

    settings = {"sampling": "Uncertainty sampling", "show_collab_predictions": True, "model_version": title}
    if not project["expert_instruction"] or 'class="landloop"' in project["expert_instruction"]:
        settings["expert_instruction"] = instructions(project["label_config"], page)
    studio.call("PATCH", f"/api/projects/{project['id']}/", settings)


def _point_webhook(
    studio: Studio, project: int, known_urls: set[str], backend_url: str, password: str, payload: bool
) -> None:
    """Leave one webhook, which carries our login. Label Studio's own has none, and outlives its address."""
    credentials = base64.b64encode(f"{BACKEND_USER}:{password}".encode()).decode()
    body = {
        "project": project,
        "url": f"{backend_url}/webhook",
        "headers": {"Authorization": f"Basic {credentials}", PROJECT_HEADER: str(project)},
        "is_active": True,
        "send_for_all_actions": True,
        "send_payload": payload,
    }
    addresses = {f"{url.rstrip('/')}/webhook" for url in known_urls}
    ours = [
        hook["id"]
        for hook in studio.call("GET", "/api/webhooks/", project=project)
        if hook["url"] in addresses
    ]
    studio.call("PATCH" if ours else "POST", f"/api/webhooks/{ours[0]}/" if ours else "/api/webhooks/", body)
    for spare in ours[1:]:
        studio.call("DELETE", f"/api/webhooks/{spare}/")


def _explained(studio: Studio, error: StudioError, backend_url: str) -> StudioError:
    if error.status == 403 and studio.is_own:
        return StudioError(
            f"Label Studio's address guards keep it from calling {backend_url}; run `landloop up` again, "
            "and see logs/label-studio.log in the workspace if that does not help."
        )
    if error.status == 403:
        return StudioError(
            f"Label Studio refuses to call {backend_url}, a private address; restart it with "
            "ML_BLOCK_LOCAL_IP=false and SSRF_PROTECTION_ENABLED=false."
        )
    if "health check failed" in str(error):
        return StudioError(
            f"Label Studio can't reach the backend at {backend_url}; start `landloop serve`, "
            "or pass the address by which Label Studio knows it as --backend-url."
        )
    return error
