"""Labelling configs: the one that we generate from a scheme, and what we need to know of any."""

from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from xml.etree.ElementTree import Element, ParseError, SubElement, canonicalize, indent, tostring

from defusedxml.ElementTree import fromstring

from landfit.drawing.colours import point_colours, point_groups
from landfit.formats.regions import BOX_LABEL, OCCLUDED, Tags, vector_contours, vector_groups
from landfit.records import Scheme
from landfit.schemes import BUILT_IN, load_scheme, scheme_from_names, with_points
from landloop.errors import ConfigError

NOTE = "landloop_note"
VERDICT, REJECT, UNUSABLE = "verdict", "reject", "unusable"
FRAME, FRAME_LABEL = "landloop_hidden", "hidden points"
"""In the vector layout, a rectangle of this tag marks the points inside it as occluded."""
SPARSE = 45
"""A scheme of up to this many points gets outlines. They cost a filter for every 15 points."""

_READABLE_NAMES = (
    ".lsf-outliner-item__title, .lsf-labels-list { color: var(--color-neutral-content) !important; }",
    ".lsf-outliner-item__index { color: transparent !important; }",  # It would be taken for a point's number.
)
_OUTLINES = ".konvajs-content canvas + canvas { filter: drop-shadow(0 0 1px black) drop-shadow(0 0 black) }"


def label_config(
    scheme: Scheme, *, several: bool = False, vectors: bool = False, field: str = "image"
) -> str:
    """The image beside a column of verdicts and labels. `several` adds a box for each object."""
    if name := next((name for name in scheme.points if "$" in name), None):
        raise ConfigError(f"Label Studio reads a $ as a task field, so rename {name!r} in the scheme.")
    if vectors and not vector_groups(scheme):
        raise ConfigError(f"The vector layout needs contours, and the scheme {scheme.name} has none.")
    tags = Tags()
    once = {} if several else {"maxUsages": "1"}
    colours = point_colours(scheme)

    def control(parent: Element, tag: str, name: str, **attributes: str) -> Element:
        return SubElement(parent, tag, {"name": name, "toName": tags.image, **attributes})

    root = Element("View", style="display:flex; gap:16px; align-items:flex-start")
    rules = [*_READABLE_NAMES, *[_OUTLINES] * (len(scheme) <= SPARSE)]
    SubElement(root, "Style").text = "".join(f"\n    {rule}" for rule in rules) + "\n  "
    main = SubElement(root, "View", style="flex:1; min-width:0")
    SubElement(main, "Header", value=f"${NOTE}", size="5", style="color:#c2410c; margin:0")
    switches = dict.fromkeys(("zoom", "zoomControl", "brightnessControl", "contrastControl"), "true")
    SubElement(
        main, "Image", {"name": tags.image, "value": f"${field}", **switches, "rotateControl": "false"}
    )

    side = SubElement(root, "View", style="width:190px; flex:none")
    verdict = control(side, "Choices", VERDICT, choice="single")
    SubElement(verdict, "Choice", value=REJECT, hotkey="1")
    SubElement(verdict, "Choice", value=UNUSABLE, hotkey="2")
    occluded = control(side, "Choices", tags.occluded, perRegion="true", choice="multiple")
    SubElement(occluded, "Choice", value=OCCLUDED, hotkey="o")
    if several:
        SubElement(
            control(side, "RectangleLabels", tags.box, opacity="0"), "Label", value=BOX_LABEL, hotkey="3"
        )

    if vectors:
        frames = control(side, "RectangleLabels", FRAME, strokeWidth="2", opacity="0", canRotate="false")
        SubElement(frames, "Label", value=FRAME_LABEL, background="#b0b0b0", hotkey="4")

    labels = SubElement(side, "View", style="max-height:55vh; overflow-y:auto")
    for tag, (points, closed) in vector_contours(scheme).items() if vectors else ():
        count, closable = str(len(points)), str(closed).lower()
        style = {"closable": closable, "strokeWidth": "1", "opacity": "0", "pointSize": "small"}
        line = control(labels, "VectorLabels", tag, minPoints=count, maxPoints=count, **style)
        SubElement(line, "Label", {"value": tag, "background": colours[points[0]], **once})
    if loose := _loose_points(scheme, vectors):
        keypoints = control(labels, "KeyPointLabels", tags.keypoints, strokeWidth="1", opacity="0.9")
        for point in loose:
            details = {"value": scheme.points[point], "model_index": str(point), "background": colours[point]}
            SubElement(keypoints, "Label", details | once)
    indent(root)
    return tostring(root, encoding="unicode") + "\n"


def is_generated(config: str, scheme: Scheme) -> bool:
    """Whether a config is as we wrote it for the scheme, now or in an earlier release, and unedited."""
    layout = read_layout(config)
    ours = _parse(
        label_config(scheme, several=layout.several, vectors=layout.tags.vectors, field=layout.field)
    )
    given = canonicalize(config, strip_text=True)
    return any(
        given == canonicalize(tostring(each), strip_text=True) for each in (ours, _as_before(ours, scheme))
    )


def _as_before(root: Element, scheme: Scheme) -> Element:
    """Release 0.2.0 wrote no style and no frames, and gave one colour to the points of no contour or part."""
    root = deepcopy(root)
    for parent in root.iter("View"):
        parent[:] = [tag for tag in parent if tag.tag != "Style" and tag.get("name") != FRAME]
    grouped = {point for points in point_groups(scheme) for point in points}
    for label in root.iterfind(".//Label[@model_index]"):
        if int(label.attrib["model_index"]) not in grouped:
            label.set("background", "#26ffff")
    return root


def _loose_points(scheme: Scheme, vectors: bool) -> list[int]:
    """The points that are keypoints, and not vertices."""
    vertices = {point for points in vector_groups(scheme).values() for point in points} if vectors else set()
    return [point for point in range(len(scheme)) if point not in vertices]


@dataclass(frozen=True)
class EditorLayout:
    """What a project's config offers."""

    tags: Tags
    field: str
    """The task field with the image's address."""
    labels: tuple[str, ...]
    contours: tuple[str, ...]
    several: bool
    can_reject: bool
    has_frames: bool

    @property
    def controls(self) -> set[str]:
        """The tags whose results are ours to read and write."""
        return {self.tags.keypoints, self.tags.occluded, self.tags.box, VERDICT, FRAME, *self.contours} - {""}

    def mismatch(self, scheme: Scheme) -> str:
        """Why the config can't carry the scheme; empty if it can."""
        wanted = [scheme.points[point] for point in _loose_points(scheme, self.tags.vectors)]
        wanted += vector_groups(scheme) if self.tags.vectors else ()
        present = [*self.labels, *self.contours]
        if missing := [name for name in wanted if name not in present]:
            return f"it has no label for {_some(missing)}"
        if extra := [name for name in present if name not in wanted]:
            return f"the scheme has no {_some(extra)}"
        return ""

    def scheme(self, before: Scheme | None = None) -> Scheme:
        """The scheme that the config carries: `before`, a built-in, `before` as edited, or a bare one."""
        schemes = [*filter(None, [before]), *map(load_scheme, BUILT_IN)]
        if before:
            loose = {before.points[point] for point in _loose_points(before, self.tags.vectors)}
            kept = [name for name in before.points if name in self.labels or name not in loose]
            names = [*kept, *(name for name in self.labels if name not in kept)]
            schemes += (
                [with_points(before, names, before.name.removesuffix("-edited") + "-edited")] if kept else []
            )
        if scheme := next((each for each in schemes if not self.mismatch(each)), None):
            return scheme
        if self.tags.vectors:
            raise ConfigError(
                "A config with VectorLabels does not name its points; connect it with --scheme."
            )
        return scheme_from_names(self.labels)


def _some(names: list[str]) -> str:
    return repr(names[0]) + (f" and {len(names) - 1} more" if len(names) > 1 else "")


def _parse(config: str) -> Element:
    try:
        return fromstring(config)
    except (ParseError, ValueError) as error:
        raise ConfigError(f"The labelling config is not valid XML ({error}).") from None


def image_field(config: str) -> str:
    """The task field that any config takes its image from."""
    return next((tag.get("value", "").lstrip("$") for tag in _parse(config).iter("Image")), "") or "image"


@lru_cache(maxsize=64)
def read_layout(config: str) -> EditorLayout:
    root = _parse(config)
    keypoints, contours = root.findall(".//KeyPointLabels"), root.findall(".//VectorLabels")
    target = next((tag.get("toName") for tag in keypoints + contours), None)
    image = next((tag for tag in root.iter("Image") if tag.get("name") == target), None)
    if target is None or image is None or not image.get("value", "").startswith("$"):
        raise ConfigError(
            "The labelling config needs an Image with KeyPointLabels, one label for each point."
        )

    def named(kind: str, value: str) -> str:
        offering = (tag for tag in root.iter(kind) if any(each.get("value") == value for each in tag.iter()))
        return next((tag.get("name", "") for tag in offering), "")

    labels = [label for tag in keypoints[:1] for label in tag.iter("Label")]
    if all(label.get("model_index", "").isdecimal() for label in labels):
        labels.sort(key=lambda label: int(label.attrib["model_index"]))
    box = named("RectangleLabels", BOX_LABEL)
    points_tag = keypoints[0].get("name", "") if keypoints else Tags().keypoints
    return EditorLayout(
        Tags(target, points_tag, named("Choices", OCCLUDED), box, bool(contours)),
        image.attrib["value"][1:],
        tuple(label.get("alias") or label.get("value", "") for label in labels),
        tuple(tag.get("name", "") for tag in contours),
        several=bool(box),
        can_reject=named("Choices", REJECT) == VERDICT,
        has_frames=named("RectangleLabels", FRAME_LABEL) == FRAME,
    )
