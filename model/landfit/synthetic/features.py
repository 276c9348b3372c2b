"""Painting the skin, eyes, brows, nose, mouth, glasses, hair and beard."""

from dataclasses import dataclass

import numpy as np

from landfit.synthetic.canvas import Canvas, Colour, Curve, band, ellipse, spline
from landfit.synthetic.head import Head
from landfit.synthetic.people import Person

_WHITE, _INK = (250, 247, 243), (38, 26, 28)
_SIDES = np.array([(-1, 1), (1, 1)])

_LENGTHS = {"long": 165, "bob": 92}


@dataclass(frozen=True)
class Portrait:
    """One person in front of the camera."""

    canvas: Canvas
    person: Person
    head: Head
    light: float
    """Where the light comes from: -1 is the image's left, 1 its right."""
    gaze: float

    @property
    def mm(self) -> float:
        """Pixels to the millimetre."""
        return self.head.pose.scale

    @property
    def shadow(self) -> Colour:
        return self.person.skin * (0.66, 0.52, 0.5)

    def tint(self, flat: list[Curve], colour: Colour, opacity: float, blur: float) -> None:
        """Soft patches of colour on the skin."""
        patches = [self.head.on_surface(patch) for patch in flat]
        self.canvas.paint(patches, colour, opacity, blur=blur * self.mm, inside=self.head.outline)


def paint_ears(portrait: Portrait) -> None:
    head, skin = portrait.head, portrait.person.skin
    for side in _SIDES:
        centre = np.array([(head.flat[16, 0] + 1) * np.cos(head.pose.yaw), 17]) * side
        for radius, colour in (((10, 20), skin * (0.94, 0.88, 0.87)), ((5, 13), skin * (0.8, 0.68, 0.66))):
            ear = ellipse((0, 0), radius) @ np.array([[1, 0], [-0.16, 1]]) * side + centre
            portrait.canvas.paint(head.facing(ear, -10), colour)


def paint_skin(portrait: Portrait) -> None:
    canvas, head, skin, mm = portrait.canvas, portrait.head, portrait.person.skin, portrait.mm
    canvas.paint(head.outline, skin + (portrait.shadow - skin) * (0.25 + 0.35 * abs(portrait.light)))
    centre = head.outline.mean(axis=0)
    lit = centre + (head.outline - centre) * 0.92 + (16 * mm * portrait.light, -3 * mm)
    canvas.paint(lit, skin, blur=7 * mm, inside=head.outline)
    portrait.tint([ellipse((42, 35), (15, 11)) * side for side in _SIDES], skin * (1, 0.68, 0.7), 0.36, 7)
    portrait.tint([ellipse((29, -4), (18, 10)) * side for side in _SIDES], portrait.shadow, 0.3, 3.5)
    portrait.tint([ellipse((14 * portrait.light, -42), (30, 11))], skin + 34, 0.5, 7)
    portrait.tint([ellipse(head.flat[57] + (0, 4), (13, 3.5))], portrait.shadow, 0.4, 2)


def paint_eyes(portrait: Portrait) -> None:
    canvas, person, mm = portrait.canvas, portrait.person, portrait.mm
    for corners in (portrait.head.points[36:42], portrait.head.points[42:48]):
        upper, lower = spline(corners[:4]), spline(corners[[0, 5, 4, 3]])
        eye = band(upper, lower)
        centre = corners.mean(axis=0) + np.array([portrait.gaze * 3, -0.6]) * mm
        canvas.paint(upper[2:-2] - (0, 3 * mm), portrait.shadow, 0.55, width=0.7 * mm)
        canvas.paint(eye, 0.85 * np.array(_WHITE) + 0.13 * person.skin)
        for radius, colour in ((6.2, person.iris * 0.55), (5.1, person.iris), (2.5, _INK)):
            canvas.paint(ellipse(centre, radius * mm), colour, inside=eye)
        glint = centre + np.array([2.4 * portrait.light, -2]) * mm
        canvas.paint(ellipse(glint, 0.8 * mm), _WHITE, 0.9, inside=eye)
        canvas.paint(lower, portrait.shadow, 0.7, width=0.6 * mm)
        canvas.paint(upper, _INK, 0.92, width=1.2 * mm)


def paint_brows(portrait: Portrait) -> None:
    points, person = portrait.head.points, portrait.person
    taper = np.array([0.1, 0.7, 1, 1, 0.75])[:, None] * (0, person.brow_weight * portrait.mm)
    for brow in (points[17:22], points[26:21:-1]):
        outline = spline(band(brow - taper, brow + taper), closed=True)
        portrait.canvas.paint(outline, person.hair * 0.7, 0.92, inside=portrait.head.outline)


def paint_nose(portrait: Portrait) -> None:
    canvas, head, mm, skin = portrait.canvas, portrait.head, portrait.mm, portrait.person.skin
    points, flat = head.points, head.flat
    left, right = (head.on_surface(flat[35] * s + np.array([(-1, -11), (3, -4)]) * s, 1) for s in _SIDES)
    base = spline(np.concatenate([left, points[31:36], right[::-1]]))
    for side, wing in zip(_SIDES, (left, right), strict=True):
        root = head.on_surface(np.array([(11, -8), (8, 10)]) * side)
        ridge = head.on_surface(flat[30:27:-1] + side * (4, 0), head.lift[30:27:-1])
        shade = 0.24 - 0.2 * portrait.light * side[0] + 0.25 * head.pose.yaw * side[0]
        canvas.paint(np.concatenate([root, wing, ridge]), portrait.shadow, max(shade, 0.05), blur=1.6 * mm)
    canvas.paint(base + np.array([-2 * portrait.light, 2]) * mm, portrait.shadow, 0.45, blur=1.4 * mm)
    canvas.paint(base, skin * (0.98, 0.92, 0.9), 0.8, blur=0.6 * mm)
    canvas.paint(base, portrait.shadow, 0.75, width=0.9 * mm)
    nostrils = [
        ellipse(point, (3.2 * mm, 1.4 * mm)) for point in 0.7 * points[[32, 34]] + 0.3 * points[[31, 35]]
    ]
    canvas.paint([nostril - (0, 1.6 * mm) for nostril in nostrils], portrait.shadow * 0.5, 0.8, blur=0.4 * mm)
    canvas.paint(points[27:31], skin + 30, 0.45, width=3 * mm, blur=1.2 * mm)
    canvas.paint(ellipse(points[30], (4 * mm, 3 * mm)), skin + 38, 0.6, blur=1.2 * mm)


def paint_mouth(portrait: Portrait) -> None:
    canvas, points, lips, mm = portrait.canvas, portrait.head.points, portrait.person.lips, portrait.mm
    upper, lower = spline(points[[48, *range(60, 65), 54]]), spline(points[[48, 60, 67, 66, 65, 64, 54]])
    canvas.paint(band(spline(points[[48, *range(59, 53, -1)]]), upper), lips)
    canvas.paint(band(spline(points[48:55]), upper), lips * 0.86)
    canvas.paint(ellipse((points[57] + points[66]) / 2, (7 * mm, 1.2 * mm)), lips + 50, 0.5, blur=0.8 * mm)
    opening = band(upper, lower)
    if np.hypot(*(points[66] - points[62])) > 2.5 * mm:
        canvas.paint(opening, (72, 26, 34))
        canvas.paint(ellipse(points[66], (12 * mm, 4 * mm)), (190, 88, 96), inside=opening)
        canvas.paint(band(upper, upper + np.array([0, 5.5 * mm])), _WHITE, 0.95, inside=opening)
    canvas.paint(opening, lips * 0.5, 0.85, width=0.8 * mm)


def paint_glasses(portrait: Portrait, frame: Colour) -> None:
    canvas, head, mm = portrait.canvas, portrait.head, portrait.mm
    circle = ellipse((0, 0), 1)
    rim = np.sign(circle) * np.abs(circle) ** portrait.person.lens_roundness * (24, 17) + (32, 3)
    lenses = [head.in_space(np.concatenate([rim, rim[:1]]) * side, 68) for side in _SIDES]
    bridge = spline(head.in_space([(-8, -1), (0, -4), (8, -1)], 70))
    arms = [
        head.in_space(np.array([(56, -2), (head.flat[16, 0], -1)]) * side, (68, 0))
        for side in _SIDES
        if side[0] * head.pose.yaw < 0.15
    ]
    canvas.paint(lenses, (36, 40, 52), portrait.person.lens_tint)
    canvas.paint([*lenses, bridge, *arms], frame, width=1.7 * mm)


def _mirrored(half: Curve) -> Curve:
    """A whole curve, left to right, from the half that runs rightward from the middle."""
    return np.concatenate([half[:0:-1] * (-1, 1), half])


def paint_back_hair(portrait: Portrait) -> None:
    """What lies behind the ears and the neck."""
    canvas, head, hair, style = (
        portrait.canvas,
        portrait.head,
        portrait.person.hair,
        portrait.person.hair_style,
    )
    width = head.flat[16, 0]
    if style in _LENGTHS:
        end = _LENGTHS[style]
        fall = [(width + 16, 30), (width + 22, end - 35), (width + 8, end), (30, end + 6)]
        half = np.concatenate([head.skull * (1.17, 1.11), fall])
        canvas.paint(spline(head.facing(_mirrored(half), -6), closed=True), hair * 0.82)
    elif style == "curly":
        puff = ellipse((0, -42), (width + 6 + 8 * abs(portrait.person.parting), 66))
        curls = [head.facing(ellipse(centre, 17), -6) for centre in puff[::2]]
        canvas.paint([head.facing(puff, -6), *curls], hair)
    elif style == "bun":
        canvas.paint(head.facing(ellipse((0, -110), (32, 27)), -25), hair * 0.85)


def paint_front_hair(portrait: Portrait) -> None:
    canvas, head, person, mm = portrait.canvas, portrait.head, portrait.person, portrait.mm
    if person.hair_style == "bald":
        return
    width, top, parting = head.flat[16, 0], -person.hairline, 30 * person.parting
    if person.hair_style in _LENGTHS:  # two curtains that meet at the parting
        sweeps = [
            [(parting, top - 6), (parting / 2 + side * 30, top + 20), (side * 56, -20), (side * width, 24)]
            for side in (-1, 1)
        ]
        flat = np.concatenate([spline(sweeps[0])[::-1], spline(sweeps[1])])
    else:
        line = _mirrored(np.array([(0, top), (26, top), (50, top + 8), (width - 9, -28), (width - 1, 4)]))
        line[2:-2, 1] += person.parting * np.array([7, 8, 3, -5, -4])
        flat = spline(line)
    hairline = head.on_surface(flat)
    dome = head.facing(_mirrored(head.skull * (1.09, 1.12)), -3)
    crown = spline(np.concatenate([hairline[:1], dome, hairline[-1:]]))
    cap = band(crown, hairline)
    canvas.paint(hairline, portrait.shadow, 0.45, width=5 * mm, blur=2 * mm, inside=head.outline)
    canvas.paint(cap, person.hair)
    shine = head.facing(ellipse((24 * portrait.light, -88), (34, 9)), 10)
    canvas.paint(shine, person.hair * 1.2 + 34, 0.5, blur=5 * mm, inside=cap)
    if person.hair_style != "curly":
        root = head.facing([(parting, -102)], 15)[0]
        tips = hairline[np.linspace(2, len(hairline) - 3, 12).astype(int)]
        bends = (root + tips) / 2 + 0.24 * (tips - root) * (1, -0.7)
        strands = [spline([root, bend, tip])[3:] for bend, tip in zip(bends, tips, strict=True)]
        canvas.paint(strands, person.hair * 0.62, 0.45, width=0.7 * mm, inside=cap)


def paint_beard(portrait: Portrait) -> None:
    head, person = portrait.head, portrait.person
    flat = head.flat
    cheek = np.array([flat[33] + (0, 4), flat[35] + (3, 8), flat[54] + (12, -4), flat[14] - (9, 0), flat[16]])
    beard = band(spline(head.on_surface(_mirrored(cheek))), spline(head.points[:17]))
    blur = (3 - 2.2 * person.beard) * portrait.mm
    portrait.canvas.paint(beard, person.hair * 0.9, person.beard, blur=blur, inside=head.outline)
    portrait.tint([ellipse(flat[57] - (0, 1), (20, 8))], person.skin * 0.9, 0.8 * person.beard, 2)
